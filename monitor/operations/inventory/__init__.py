"""What each tank and the site hold."""
