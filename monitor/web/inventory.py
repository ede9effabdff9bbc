"""The inventory's page and route."""

from fastapi import APIRouter, Request, Response

from monitor.operations.inventory import wording as inventory_wording
from monitor.operations.inventory.site import inventory
from monitor.operations.views.inventory import InventoryView
from monitor.web.parameters import TheStore
from monitor.web.rendering import page

router = APIRouter()
api_router = APIRouter()


@router.get("/inventory")
def inventory_page(request: Request, store: TheStore) -> Response:
    return page(request, "inventory.html", found=inventory(store), words=inventory_wording, site=store.site)


@api_router.get("/inventory")
def get_inventory(store: TheStore) -> InventoryView:
    """What each tank holds, its room and its movement, with totals by product."""
    return inventory(store)
