"""Making GitHub and a mission's branch agree. Events only say when; no repository code runs here."""
