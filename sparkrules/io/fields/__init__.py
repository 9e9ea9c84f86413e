"""From text cells to typed columns: `inference` picks each `spelling`, and `conversion` applies it."""
