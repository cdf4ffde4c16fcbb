"""From valid fixes to trips: mark device faults, find stops, cut, derive motion, group lanes."""
