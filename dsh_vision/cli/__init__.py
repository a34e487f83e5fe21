"""The command line: a module for each command or group, listed in `app.COMMANDS`."""
