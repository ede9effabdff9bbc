"""Tickets, and what the second judgement has made of them."""
