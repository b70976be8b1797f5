"""Looking after a running installation: health, backups and what is on the topics."""
