"""One module for each mode, imported only when that mode is requested. Each defines `run(context)`."""
