"""CSV and TSV, as programs and spreadsheets save them."""
