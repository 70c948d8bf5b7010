"""Text analysis for every job: tokens, normalising, stems, spelling and abbreviations."""
