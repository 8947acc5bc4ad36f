"""Turn finished results into pages and downloads, and give them to notebooks."""
