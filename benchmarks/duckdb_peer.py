"""A peer for `haulwatch check`: one DuckDB query that cleans a CSV of fixes and cuts it into trips.

    python benchmarks/duckdb_peer.py IN.csv OUT.parquet

The file has the columns vehicle_id, time, lat and lon. The query keeps one row for each vehicle and
instant, marks the steps that are too fast for a road vehicle, starts a new trip after each long
silence, and writes the fixes in order. Its limits are Haulwatch's defaults.
"""

import sys

import duckdb

MAX_SPEED_KMH, JUMP_SLACK_M, LONG_STOP_S = 200, 100, 1800

# The rows are sorted once, and the windows stream over them in that order. Windows with their own
# PARTITION BY and ORDER BY would each sort again, which takes twice the work. Times are read as
# TIMESTAMP, which is UTC here, because TIMESTAMPTZ is several times as slow.
QUERY = f"""
COPY (
    WITH fixes AS (
        FROM read_csv($source, header = true, columns = {{
            'vehicle_id': 'VARCHAR', 'time': 'TIMESTAMP', 'lat': 'DOUBLE', 'lon': 'DOUBLE'
        }})
        WHERE time IS NOT NULL AND lat BETWEEN -90 AND 90 AND lon BETWEEN -180 AND 180
        ORDER BY vehicle_id, time
    ), pairs AS (
        SELECT *,
            vehicle_id IS DISTINCT FROM lag(vehicle_id) OVER () AS is_first,
            epoch(time) - epoch(lag(time) OVER ()) AS step_s,
            lag(lat) OVER () AS from_lat,
            lag(lon) OVER () AS from_lon
        FROM fixes
        QUALIFY is_first OR step_s > 0
    )
    SELECT vehicle_id, time, lat, lon,
        if(is_first, 0, 2 * 6371008.8 * asin(sqrt(
            pow(sin(radians(lat - from_lat) / 2), 2)
            + cos(radians(lat)) * cos(radians(from_lat)) * pow(sin(radians(lon - from_lon) / 2), 2)
        ))) AS step_m,
        NOT is_first AND step_m > step_s * {MAX_SPEED_KMH} / 3.6 + {JUMP_SLACK_M} AS jump,
        sum((is_first OR step_s >= {LONG_STOP_S})::INTEGER) OVER (
            ROWS UNBOUNDED PRECEDING
        )::INTEGER AS trip
    FROM pairs
) TO $target (FORMAT parquet)
"""

if __name__ == "__main__":
    source, target = sys.argv[1:]
    duckdb.execute(QUERY, {"source": source, "target": target})
