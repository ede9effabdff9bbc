"""Retire, delete, rename and merge assets, in every table that knows them."""
