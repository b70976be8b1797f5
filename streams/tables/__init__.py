"""The one reader of tables: CSV, workbooks, Parquet and JSON Lines, as people save them."""
