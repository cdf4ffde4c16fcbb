"""The `waybill` detector checks waybills against their tracks and against usual prices."""
