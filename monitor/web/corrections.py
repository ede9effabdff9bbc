"""Strike or correct a reading, and see its versions."""

from fastapi import APIRouter

router, api_router = APIRouter(), APIRouter()
