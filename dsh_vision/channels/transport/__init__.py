"""How bytes reach a backend: HTTP, Windows curl under WSL, a subprocess, or the bridge queue."""
