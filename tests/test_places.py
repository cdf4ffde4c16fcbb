"""The user's sites and the gazetteer."""

import numpy as np
import pytest

from haulwatch.params import resolve
from haulwatch.places import gazetteer, towns
from haulwatch.places.given import GivenSite, locate
from haulwatch.runtime.errors import InputError
from haulwatch.tracks.geodesy import distance_m


def square(lat, lon, half):
    return [(lon + x * half, lat + y * half) for x, y in [(-1, -1), (1, -1), (1, 1), (-1, 1)]]


def test_the_smallest_site_that_holds_a_point_wins():
    sites = [
        GivenSite(name="Port", polygon=[square(30, 114, 0.2), square(30.1, 114.1, 0.01)]),
        GivenSite(name="Gate", lat=30, lon=114, radius_m=200),
        GivenSite(name="Taveuni", polygon=[[(179.9, -17), (-179.9, -17), (180, -16.8)]]),
    ]
    points = {
        (30.001, 114): 1,
        (30.003, 114): 0,
        (30.1, 114.1): -1,
        (30.21, 114): -1,
        (-16.95, -179.99): 2,
        (-16.95, 179.99): 2,
        (np.nan, 114): -1,
    }
    lat, lon = np.array(list(points)).T
    assert locate(sites, lat, lon).tolist() == list(points.values())
    assert set(locate([], lat, lon)) == {-1}


def test_locating_agrees_with_measuring_every_distance():
    random = np.random.default_rng(0)
    circles = random.uniform([59, -1, 100], [61, 1, 20_000], (50, 3))
    sites = [GivenSite(name="S", lat=a, lon=o, radius_m=r) for a, o, r in circles]
    lat, lon = random.uniform([59, -1], [61, 1], (3000, 2)).T
    inside = distance_m(lat[:, None], lon[:, None], *circles.T[:2]) <= circles[:, 2]
    smallest = np.where(inside, circles[:, 2], np.inf).argmin(axis=1)
    assert (locate(sites, lat, lon) == np.where(inside.any(axis=1), smallest, -1)).all()


def test_a_site_needs_a_shape():
    with pytest.raises(InputError, match="either lat and lon, or a polygon"):
        resolve({"sites": {"given": [{"name": "Depot", "lat": 30}]}})


def test_landmarks_agree_with_comparing_every_town():
    random = np.random.default_rng(0)
    lat, lon = np.vstack(
        [random.uniform([24, 72], [24.5, 72.5], (30, 2)), [[-16.8, -179.99], [-50, -120]]]
    ).T
    metres = distance_m(lat[:, None], lon[:, None], *map(gazetteer.column, ["lat", "lon"]))
    cost = gazetteer.obscurity(metres, np.cbrt(gazetteer.column("population")), gazetteer.NEAR_M)
    cost[metres > gazetteer.MAX_DISTANCE_M] = np.inf
    best = np.where(np.isfinite(cost.min(axis=1)), cost.argmin(axis=1), -1)
    assert gazetteer.landmarks(lat, lon).tolist() == best.tolist()
    assert best[-1] == -1


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("JAMNAGAR", "Jamnagar"),
        ("मथुरा", "Mathura"),
        ("Bombay", "Mumbai"),
        ("Plot 14, Delhi Road, Meerut 250002", "Meerut"),
        ("IOCL Mathura Refinery", "Mathura"),
        ("Hyderabad, Telangana, India", "Hyderabad"),
        ("武汉", "Wuhan"),
        ("武漢市", "Wuhan"),
        ("上海市南京路100号", "Shanghai"),
        ("江苏省苏州市昆山市前进路8号", "Kunshan"),
        ("湖北省丹江口市", "Danjiangkou"),
        ("郑州物流园", "Zhengzhou"),
    ],
)
def test_a_name_or_an_address_finds_its_town(text, name):
    assert [town.name for town in gazetteer.find(text)] == [name]


@pytest.mark.parametrize(
    "text",
    ["", " ", "-", "12", "Warehouse 7", "Plant A", "中心仓库", "南京路", "一号仓库", "江苏省"],
)
def test_other_text_finds_no_town(text):
    assert gazetteer.find(text) == ()


def test_an_ambiguous_name_gives_every_town():
    assert len([town for town in gazetteer.find("Aurangabad") if town.country == "IN"]) >= 2


def test_an_unknown_county_may_be_anywhere_in_its_prefecture():
    (city,), (prefecture,) = gazetteer.find("江西省赣州市"), gazetteer.find("江西省赣州市某某县")
    assert city.radius_m < 20_000 < 100_000 < prefecture.radius_m


def test_a_damaged_copy_in_the_cache_is_built_again(tmp_path, monkeypatch):
    table = towns.towns().slice(0, 3)
    monkeypatch.setattr(towns, "private_folder", lambda: tmp_path)
    towns._cached("towns", lambda: table)
    (copy,) = tmp_path.iterdir()
    copy.write_bytes(copy.read_bytes()[:100])
    assert towns._cached("towns", lambda: table) == table
    assert towns._cached("towns", lambda: pytest.fail("The copy was not used.")) == table
