"""DeepSeek Harness (DSH) integration: the plugin's installer, its call handler, and the IDE-CLI entry point."""
