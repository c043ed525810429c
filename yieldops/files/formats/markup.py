"""The XML formats: KML, and ISO 11783 task data from farm terminals. Links in them are not followed."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from yieldops.common.hints import hint
from yieldops.errors import InputError
from yieldops.files import limits
from yieldops.files.formats.archives import check_file
from yieldops.files.formats.delimited import decode
from yieldops.files.formats.layer import Layer, LayerBuilder

_BOUNDARY, _OUTER, _INNER = "1", "1", "2"


def read_markup(path: Path, source: str, encoding: str | None) -> list[Layer]:
    """The placemarks of a KML file or the partfields of task data; nothing for any other XML."""
    root = _parse(path, source, encoding)
    builder = LayerBuilder(source)
    if root.tag in ("kml", "Document", "Folder"):
        for placemark in root.iter("Placemark"):
            _add_placemark(builder, placemark)
    elif root.tag == "ISO11783_TaskData":
        for part in [root, *_external_parts(root, path, source, encoding)]:
            for partfield in part.iter("PFD"):
                _add_partfield(builder, partfield)
    else:
        return []
    return [builder.build(path.stem, "OGC:CRS84")]


def _parse(path: Path, source: str, encoding: str | None) -> Element:
    """The XML tree without namespaces, since programs often use prefixes that they do not declare."""
    check_file(path, limits.MARKUP_BYTES, source)
    # The parser reads the encoding that the bytes declare, unless the user names another.
    content = decode(path.read_bytes(), encoding)[0] if encoding else path.read_bytes()

    def refuse_entities(*_: object) -> None:
        raise InputError(f"{source}: XML that declares entities is not read")

    tree, parser = TreeBuilder(), expat.ParserCreate()
    parser.EntityDeclHandler = refuse_entities
    parser.buffer_text = True
    parser.StartElementHandler = lambda tag, attributes: tree.start(tag.rpartition(":")[2], attributes)
    parser.EndElementHandler = tree.end
    parser.CharacterDataHandler = tree.data
    try:
        parser.Parse(content.lstrip(), True)
    except expat.ExpatError as error:
        raise InputError(
            f"{source}: not valid XML ({error}); if it declares a wrong encoding, "
            + hint("give --encoding", "encoding", page="choose the right one")
        ) from error
    except (ValueError, LookupError) as error:
        raise InputError(
            f"{source}: the encoding that it declares has to be named"
            + hint(" with --encoding", "encoding")
            + f" ({error})"
        ) from error
    return tree.close()


def _add_placemark(builder: LayerBuilder, placemark: Element) -> None:
    properties = {"name": placemark.findtext("name")}
    properties |= {data.get("name", ""): data.findtext("value") for data in placemark.iter("Data")}
    properties |= {data.get("name", ""): data.text for data in placemark.iter("SimpleData")}
    builder.feature(properties)
    for polygon in placemark.iter("Polygon"):
        rings = [
            *polygon.iterfind("outerBoundaryIs//coordinates"),
            *polygon.iterfind("innerBoundaryIs//coordinates"),
        ]
        builder.polygon(_positions(builder, ring) for ring in rings)
    for path in ("Point", "LineString", "LinearRing"):
        if placemark.find(".//Polygon") is None:
            for coordinates in placemark.iterfind(f".//{path}/coordinates"):
                builder.path(_positions(builder, coordinates))


def _positions(builder: LayerBuilder, coordinates: Element) -> list[list[str]]:
    positions = re.sub(r",\s+", ",", coordinates.text or "").split()
    builder.check_size(len(positions))
    return [position.split(",") for position in positions]


def _external_parts(root: Element, path: Path, source: str, encoding: str | None) -> list[Element]:
    """Task data may keep its partfields in files beside it."""
    beside = {file.name.upper(): file for file in path.parent.iterdir()}
    names = [f"{link.get('A', '').upper()}.XML" for link in root.iter("XFR")]
    names = [name for name in dict.fromkeys(names) if name.startswith("PFD")]
    if absent := [name for name in names if name not in beside]:
        raise InputError(
            f"{source}: its fields are in {absent[0]}, which is not beside it; bring the whole folder"
        )
    return [_parse(beside[name], f"{source} ({name})", encoding) for name in names]


def _add_partfield(builder: LayerBuilder, partfield: Element) -> None:
    # Ids such as PFD1 start again in every export, so the field's name identifies it.
    builder.feature({"name": partfield.get("C") or partfield.get("B") or partfield.get("A")})
    for polygon in partfield.iterfind(f"PLN[@A='{_BOUNDARY}']"):
        rings = {
            kind: [
                [(p.get("D"), p.get("C")) for p in line.iterfind("PNT")]
                for line in polygon.iterfind(f"LSG[@A='{kind}']")
            ]
            for kind in (_OUTER, _INNER)
        }
        for outer in filter(None, rings[_OUTER]):
            builder.polygon([outer, *filter(None, rings[_INNER])])
