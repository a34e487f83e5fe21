"""Random charts with exact data, drawn by seven charting libraries, and their scorer."""
