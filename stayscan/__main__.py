from stayscan.cli import main

main()
