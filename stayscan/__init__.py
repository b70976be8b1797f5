"""What a person starts: command line, settings, dashboard and simulators."""
