"""Retire, delete, rename and merge assets."""

from fastapi import APIRouter

router, api_router = APIRouter(), APIRouter()
