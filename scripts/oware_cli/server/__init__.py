"""`oware serve`: a stateless JSON API, and the page that plays through it."""
