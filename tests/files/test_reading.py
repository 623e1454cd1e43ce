import gzip
import io
import pickle

import igraph
import networkx
import numpy as np
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import unflip
from helpers import classes_of, matrices
from unflip.files.labels import read_labels


@pytest.fixture
def read(tmp_path):
    def read_text(content, name="relation.txt", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return unflip.read(tmp_path / name, **options)

    return read_text


def links(named):
    pairs = np.argwhere(np.triu(named.relation.to_dense(), 1))
    return {frozenset(str(named.items[end]) for end in pair) for pair in pairs}


MTX = "%%MatrixMarket matrix coordinate integer symmetric\n3 3 4\n1 1 1\n2 1 1\n2 2 1\n3 3 1\n"


@pytest.mark.parametrize(
    ("text", "classes"),
    [
        ("1 2\n2 3\n1 3\n", {"1|2|3"}),
        ("p cep 4 1\n1 2\n", {"1|2", "3", "4"}),
        ("c first\np cep 3 1\nc more\n\n 1\t2 \n2 1\n", {"1|2", "3"}),
        ("p cep 2 0\n", {"1", "2"}),
        (",c,a,b\na,0,0,1\nb,0,1,0\nc,0,0,0\n", {"a|b", "c"}),
        (MTX, {"1|2", "3"}),
        (MTX[1:], {"1|2", "3"}),
        ("\ufeff\n" + MTX.upper().replace("\n", "\r\n"), {"1|2", "3"}),
        ("%%MatrixMarket matrix array real general\n2 2\n1\n1,0\n1\n1\n", {"1|2"}),
        ("a,b,1\na,c,0\n", {"a|b", "c"}),
        ("a b 1,0\na c 0,0\n", {"a|b", "c"}),
        ("a;b;TRUE\na;c;false\n", {"a|b", "c"}),
        ("007,7\nNA,null\n7,007\n", {"007|7", "NA|null"}),
        ('"Zoë, Jr.", "A ""B"""\n"A ""B""",Zoë\nZoë,"Zoë, Jr."\n', {'A "B"|Zoë|Zoë, Jr.'}),
        ("Ann Lee,Bo Chan\nBo Chan,Ann Lee\n", {"Ann Lee|Bo Chan"}),
        ("a,b\nc,d\n", {"a|b", "c|d"}),
        ("rec1,rec2\nrec3,rec4\n", {"rec1|rec2", "rec3|rec4"}),
        ("id1,id2\nid3,id4\n", {"id1|id2", "id3|id4"}),
        ("left,right\n1,2\n", {"1|2"}),
        ("Id,Target,Type,Source,Weight\n0,a,Undirected,b,1\n1,c,Undirected,c,1\n", {"a|b", "c"}),
        (",from,to\n0,a,b\n1,c,d\n", {"a|b", "c|d"}),
        ('"from" "to"\n"1" "a" "b"\n"2" "c" "d"\n', {"a|b", "c|d"}),
        ('"","V1","V2"\n"1",1,0\n"2",0,1\n', {"1", "2"}),
        ('"a" "b" "c"\n"a" 1 1 0\n"b" 1 1 0\n"c" 0 0 1\n', {"a|b", "c"}),
        (",a,b,c\na,NA,1,0\nb,1,NA,0\nc,0,0,NA\n", {"a|b", "c"}),
        (",a,b,c\na,,1,0\nb,,,0\nc,,,\n", {"a|b", "c"}),
        ("1\n1 1\n0 0 1\n0 0 1 1\n", {"1|2", "3|4"}),
        ("1 1 0 0\n1 0 0\n1 1\n1\n", {"1|2", "3|4"}),
        ("1\n", {"1"}),
        ("source,target\nann,bob\nsource,target\ndan,eve\n", {"ann|bob", "dan|eve"}),
        (",,1,2\n,,3,4\n,,5,6\n", {"1|2", "3|4", "5|6"}),
        (",,,\n,,a,b\n,a,1,1\n,b,1,1\n", {"a|b"}),
        ("0,1\n" + "ann,bob\ncat,dan\n" * 5, {"ann|bob", "cat|dan"}),
        ("who,whom\n" + "1,2\n3,4\n" * 5, {"1|2", "3|4"}),
        ('"a\n# b \n\nc",d\nd,"a\n# b \n\nc"\n', {"a\n# b \n\nc|d"}),
        (MTX.replace("integer", "real").replace("2 1 1", "2 1 +0.1D+01"), {"1|2", "3"}),
        (",,0\nann,ann,1\nann,bob,1\nbob,cat,0\n", {"ann|bob", "cat"}),
        ('"V1" "V2"\n"1" 1 2\n"2" 1 3\n"3" 2 3\n"4" 4 5\n', {"1|2|3", "4|5"}),
        ("node1,node2\nnode101,node102\n", {"node101|node102"}),
        ("id,id\n1,2\n", {"1|2"}),
        ("a b {}\nc d {}\n", {"a|b", "c|d"}),
        (",a,b,c\na,1,NA,NA\nb,1,1,NA\nc,0,0,1\n", {"a|b", "c"}),
        ("Smith; J,r1\nLee; A,r2\nr1,r1\n", {"Smith; J|r1", "Lee; A|r2"}),
        ("Smith, J;r1\nLee, A;r2\nr1;r1\n", {"Smith, J|r1", "Lee, A|r2"}),
        ("A12,7\n8,9\n3,4\n", {"7|A12", "8|9", "3|4"}),
        ("ann,1\nbob,2\n", {"1|ann", "2|bob"}),
        ("source,target,type\na,b,0\nb,c,1\n", {"a", "b|c"}),
        ("Zo\xeb,a\na,Zoe\u0308\n", {"Zoë|a"}),
        (",A,B\na,1,1\nb,1,1\n", {"a|b"}),
    ],
)
def test_files_that_other_tools_misread(read, text, classes):
    found = unflip.recover(read(text))
    assert classes_of(found) == classes and found.flips == 0


@pytest.mark.parametrize(
    ("text", "cause", "options", "classes"),
    [
        ("a,b,0.9\na,c,0.2\n", r"line 1 is 0.9.*--threshold", {"threshold": 0.5}, {"a|b", "c"}),
        ("1,.9,.1\n.9,1,.2\n.1,.2,1\n", "--threshold", {"threshold": 0.9}, {"1|2", "3"}),
        (MTX.replace("2 1 1", "2 1 0.5"), "--threshold", {"threshold": 0.5}, {"1|2", "3"}),
        (
            ",a,b,c\na,1,1,0\nb,1,1,1\nc,0,0,1\n",
            r"\(b, c\).*--symmetrize either\|both",
            {"symmetrize": "both"},
            {"a|b", "c"},
        ),
        (
            "a,b,1\nb,a,0\n",
            "line 1 is listed again.*--symmetrize",
            {"symmetrize": "either"},
            {"a|b"},
        ),
        (
            "who,whom\nann,bob\nbob,cy\ncy,ann\n",
            "line 1.*--header or --no-header",
            {"header": True},
            {"ann|bob|cy"},
        ),
        (
            "#a,#b\nc,d\n#b,#a\n",
            "line 1.*--comments or --no-comments",
            {"comments": False},
            {"#a|#b", "c|d"},
        ),
        ("a,b,x,y\nc,d,x,y\n", "--columns", {"columns": [1, 2]}, {"a|b", "c|d"}),
        ("a,b,friend\nc,d,friend\n", "line 1.*--columns", {"columns": [1, 2]}, {"a|b", "c|d"}),
        ("a;b,c\nd;e,f\n", "--delimiter", {"delimiter": ";", "header": False}, {"a|b,c", "d|e,f"}),
        (
            "source,target,weight,ok\na,b,1,0\n",
            "--columns",
            {"columns": ["source", "target", "ok"]},
            {"a", "b"},
        ),
        ("ann,bob\nbob,ann\nTotal,2\n", "--footer 1", {"footer": 1}, {"ann|bob"}),
        ("a,b\nb,a\nend,c\n", "--footer 0", {"footer": 0}, {"a|b", "c|end"}),
        ("c,1,0\n1,1,0\n0,0,1\n", "--format matrix or edges", {"format": "matrix"}, {"0", "1"}),
        ("a,b,0\na,c,7\n", "--at-most", {"at_most": 0.5}, {"a|b", "c"}),
        ("4\n1 2\n3 4\n", "line 1.*--skip", {"skip": 1}, {"1|2", "3|4"}),
        ("é,a\n".encode("cp1252"), "--encoding", {"encoding": "cp1252"}, {"a|é"}),
        ("b,a\n".encode("utf-16"), "--encoding", {"encoding": "utf-16"}, {"a|b"}),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(read, text, cause, options, classes):
    with pytest.raises(ValueError, match=cause):
        read(text)
    assert classes_of(unflip.recover(read(text, **options))) == classes


def test_names_that_look_alike_stay_apart_and_are_pointed_out(read):
    named = read("1,2.0\n2,3.0\n")
    assert len(named.items) == 4 and "'2.0' and '2' look alike" in named.notes[0]
    for twin in ("Ann.", "ann", "Ａnn"):
        assert "look alike" in read(f"Ann,Bo\nBo,{twin}\n").notes[0]


def saved(save, value):
    save(file := io.BytesIO(), value)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows"),
        ("(1, 2)\n(2, 3)\n", "printed output"),
        ("9 4\n1 2\n2 3\n1 3\n5 6\n", "may count the items and links"),
        ("1\n1 1\n0 0 0\n0 0 0 1\n", "diagonal"),
        ("gus,hal\nann,bob,1\nann,cat,1\n", "line 1"),
        ("Survey, 2024\nPerson,Friend\nann,bob\nbob,cat\n", "--skip"),
        ("source,target\n", "no links"),
        (",a,b,c,d\na,1,1,0,0\nb,1,1,0\nc,0,0,1,1\nd,0,0,1,1\n", "line 3 has 4 cells"),
        ("%%MatrixMarket matrix array real symmetric\n3 3\n1\n1\n0\n1\n", "more than the file"),
        (MTX.replace("2 1 1", "2 1 1.0D-03"), "is 0.001, not 0 or 1"),
        (MTX.replace("2 1 1", "2 1 1x"), "line 4 holds something"),
        ('source,target,weight\na,b,"1,000"\n', "decimals or thousands"),
        ("% bip unweighted\n1 1\n1 2\n", "bipartite"),
        (",a,b,c\na,1,1,0\nb,1,1,0\nd,0,0,1\n", "row 'd' has no column"),
        ("1,0,0,0,1\n0,1,0,0,0\n0,0,1,0,0\n0,0,0,1,0\n", "not square"),
        ("1,2\n2,3\n3\n1,3\n", "line 3 has 1 cells"),
        ("1,2\n2,3\n3,\n", "line 3 lacks"),
        ('1,2\n2,"3\n1,3\n', "line 2 has a quote"),
        ("p cep 3 1\n1 4\n", "line 2 must link two items from 1 to 3"),
        ("p cep 3 2\n1 2\n", "promises 2 links"),
        ("p cep 1000000000000 1\n1 2\n", "over the limit"),
        (MTX.replace("3 3 4", "1000000000000 1000000000000 4"), "over the limit"),
        (MTX.replace("3 3 4", "3 3 1000000000000"), "more than the file"),
        (MTX.replace("3 3 4", "3 3 5"), "Truncated"),
        (saved(np.save, np.array([[None]])), "pickled"),
        (saved(np.save, np.eye(50))[:500], "more than the file"),
        (pickle.dumps(np.eye(2)), "not text"),
        (gzip.compress(b"1 2\n" * 99, mtime=0)[:-9], "cannot read"),
    ],
)
def test_bad_files_name_their_cause(read, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(content)


@pytest.mark.parametrize(("text", "items"), [("0,1\n1,0\n", 2), ("1,1,0\n1,1,0\n0,0,1\n", 3)])
def test_a_tiny_table_of_0_and_1_is_a_matrix_and_says_so(read, text, items):
    named = read(text)
    assert named.items == ["1", "2", "3"][:items] and "--format edges" in named.notes[0]
    assert read(text, format="edges", symmetrize="either").items == ["0", "1"]


@st.composite
def written(draw, rows):
    """The rows as someone might save them."""
    delimiter = draw(st.sampled_from([",", ";", "\t", " ", "  ", ", "]))
    quote = draw(st.booleans())
    lines = [
        delimiter.join(
            f'"{cell}"' if quote or " " in cell or not cell or delimiter[0] in cell else cell
            for cell in row
        )
        for row in rows
    ]
    for extra in draw(
        st.lists(st.sampled_from(["", "# a comment, or two", delimiter * 2]), max_size=3)
    ):
        lines.insert(draw(st.integers(0, len(lines))), extra)
    # A title with one word for each column would be a header.
    wordy = " ".join(["Records", *"abcdefghijklmno"[: len(rows[-1]) + 1]])
    title = draw(st.sampled_from([[], [wordy], ["Links", ""]]))
    end = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    data = (
        draw(st.sampled_from(["", "\ufeff"]))
        + end.join(title + lines)
        + draw(st.sampled_from(["", end]))
    ).encode()
    return gzip.compress(data) if draw(st.booleans()) else data


spellings = st.sampled_from([("0", "1"), ("FALSE", "TRUE"), ("0.0", "1.0"), ("0,0", "1,0")])
name_styles = st.sampled_from(["{}", "00{}", "Zoë {}", "item{}x"])


@given(matrices(st.integers(4, 12)), name_styles, spellings, st.data())
def test_every_way_to_save_an_edge_list(read, matrix, style, spelling, data):
    names, valued = [style.format(x + 1) for x in range(len(matrix))], data.draw(st.booleans())
    listed = (matrix | valued) & data.draw(st.sampled_from([True, np.tri(len(matrix), dtype=bool)]))
    rows = [
        [names[x], names[y], spelling[int(matrix[x, y])]][: 2 + valued]
        for x, y in np.argwhere(listed)
    ]
    header = [["Source", "Target", "Same"][: 2 + valued]] * data.draw(st.booleans())
    named = read(data.draw(written(header + rows * data.draw(st.integers(1, 2)))))
    assert sorted(named.items) == sorted(names)
    assert links(named) == {
        frozenset((names[x], names[y])) for x, y in np.argwhere(np.triu(matrix, 1))
    }


@given(matrices(st.integers(4, 12)), name_styles, spellings, st.data())
def test_every_way_to_save_a_matrix(read, matrix, style, spelling, data):
    n, cells = len(matrix), np.array(spelling, object)[matrix.astype(int)]
    np.fill_diagonal(cells, data.draw(st.sampled_from(spelling)))
    triangle = data.draw(st.sampled_from([np.triu_indices(n, 1), np.tril_indices(n, -1), ([], [])]))
    cells[triangle] = data.draw(st.sampled_from([spelling[0], ""]))
    corner = data.draw(st.sampled_from([None, "header only", "", "name"]))
    names, rows = (
        [("{}" if corner is None else style).format(x + 1) for x in range(n)],
        cells.tolist(),
    )
    if corner == "header only":
        rows = [names, *rows]
    elif corner is not None:
        rows = [[corner, *names], *([name, *row] for name, row in zip(names, rows, strict=True))]
    named = read(data.draw(written(rows)))
    assert named.items == names and np.array_equal(named.relation, matrix)


def test_binary_formats_take_triangles_and_thresholds(read):
    weights = np.triu([[9, 0.8, 0.1], [0, 9, 0.2], [0, 0, 9]])
    for content in (saved(np.save, weights), saved(sparse.save_npz, sparse.csc_array(weights))):
        assert classes_of(unflip.recover(read(content, threshold=0.5))) == {"0|1", "2"}


def test_only_a_triangle_of_zeros_is_mirrored(read):
    lopsided = "1,.9,.9,.1\n.2,1,.8,.1\n.3,.4,1,.1\n.1,.1,.1,1\n"
    assert read(lopsided, threshold=0.5, symmetrize="both").relation.links == 0
    log_odds = "0,2,-1,-1\n0,0,-3,-1\n0,0,0,4\n0,0,0,0\n"
    assert links(read(log_odds, threshold=0)) == {frozenset("12"), frozenset("34")}


def test_frames_of_numbered_items():
    square = pandas.DataFrame({"a": [1, 2, 1], "b": [2, 3, 3], "w": [1, 1, 1]})
    assert classes_of(unflip.recover(square)) == {"1|2|3"}
    large = 2**60 + np.arange(2)
    mixed = pandas.DataFrame({"source": large, "target": large.astype(np.uint64) + 2})
    assert unflip.recover(mixed).sizes.tolist() == [2, 2]


@pytest.mark.parametrize(
    "text",
    [",0\n0,a\n1,b\n", "0,1\n0,a\n1,b\n", ",item,class\n0,1,b\n1,0,a\n", "class;item\nb;1\na;0\n"],
)
def test_known_classes_as_pandas_writes_them(tmp_path, text):
    (tmp_path / "truth.csv").write_text(text)
    assert read_labels(tmp_path / "truth.csv", range(2))[0].tolist() == ["a", "b"]


def test_known_classes_go_by_name():
    found = unflip.recover(networkx.Graph(["ab", "cd"]))
    truth = {"c": 0, "a": 1, "d": 0, "b": 1}
    assert (
        found.errors(truth)
        == found.errors(pandas.Series(truth))
        == {"misclassification": 0, "pair_error": 0, "ari": 1, "nmi": 1, "overlap": 1}
    )


def test_graphs_and_frames():
    graph = networkx.Graph([("a", "b")])
    graph.add_node("c")
    frame = networkx.to_pandas_adjacency(graph)
    listed = pandas.DataFrame({"source": ["a", "a"], "target": ["b", "c"], "same": [True, False]})
    named = igraph.Graph([(0, 1)], n=3, vertex_attrs={"name": list("abc")})
    for relation in (graph, graph.to_directed(), named, frame, frame[list("cab")], listed):
        assert classes_of(unflip.recover(relation)) == {"a|b", "c"}
    graph.add_edge("b", "c", weight=0.2)
    with pytest.raises(ValueError, match=r"edge \(b, c\) is 0.2.*threshold"):
        unflip.recover(graph)
    assert classes_of(unflip.recover(graph, threshold=0.5)) == {"a|b", "c"}


@pytest.mark.parametrize(
    ("name", "options", "items", "count"),
    [
        ("formats/A.mtx", {}, 7, 15),
        ("formats/karate.mtx", {}, 34, 78),
        ("formats/soc-dolphins.mtx", {}, 62, 159),
        ("formats/quaker-edges.csv", {}, 96, 162),
        ("formats/got-edges.csv", {"threshold": 1}, 107, 352),
        ("networks/football.edges.csv", {}, 115, 613),
        ("pace/heur167.gr", {}, 5242, 14484),
    ],
)
def test_public_files(public_data, name, options, items, count):
    relation = unflip.read(public_data / name, **options).relation
    assert (relation.n, relation.links) == (items, count)
