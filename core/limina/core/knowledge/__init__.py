"""Reading a kb as knowledge: a note among its neighbours, saved views, analytics and templates."""
