//! Tables of buffers, as people save them.

use railgraph::format::csv::BufferTable;
use railgraph::plan::pack::{Buffer, Options, pack};

fn message(contents: impl AsRef<[u8]>) -> String {
    BufferTable::parse(contents.as_ref()).unwrap_err().to_string()
}

fn planned(table: &BufferTable) -> String {
    let packing = pack(&table.buffers, &Options::default()).unwrap();
    let mut text = Vec::new();
    table.write(&packing.offsets, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

#[test]
fn every_spelling_gives_the_same_table() {
    let clean =
        BufferTable::from_iter([("007", Buffer::new(0..2, 64)), ("b", Buffer::new(1..3, 8))]);
    for text in [
        "id,lower,upper,size\n007,0,2,64\nb,1,3,8\n",
        "Size,UPPER,Buffer ID,Begin\n64,2,007,0\n8,3,b,1",
        "buffer,start,end,size\n007,0,1,64\nb,1,2,8\n",
        "\u{feff}\"id\";lower;upper;size\r\n007;0;2;64\r\n;;;\r\n\r\nb;1;3;8\r\n",
        "id\tlower\tupper\tsize\r007\t0\t2\t64\rb\t1\t3\t8\r",
        "sep=|\nid|lower|upper|size\n007|0|2|64\nb|1|3|8\n",
        "\u{feff}Buffers by size, 5\" model\n\n,id, lower, upper, size,note\n,007, 0, 2, 64.0,x\n,b,1,3,8\n",
        "id,lower,upper,size,alignment,offset,gaps\n007,0,2,64,,,,\nb,1,3,8,1\n",
    ] {
        assert_eq!(BufferTable::parse(text.as_bytes()).as_ref(), Ok(&clean), "{text:?}");
    }
}

#[test]
fn optional_columns_are_honoured_and_written_back() {
    let text = "offset,gaps,hint,alignment,id,start,end,size\n\
                4,3-3@0:2 -1-0,x,2,\"a,1\",-2,5,8\n\
                ,,-1,3,1e3,3,3,6\n";
    let table = BufferTable::parse(text.as_bytes()).unwrap();
    let expected = "id,lower,upper,size,alignment,hint,gaps,offset\n\
                    \"a,1\",-2,6,8,2,x,-1-1 3-4@0:2,4\n\
                    1e3,3,4,6,3,-1,,6\n";
    assert_eq!(planned(&table), expected);
    assert_eq!(planned(&BufferTable::parse(expected.as_bytes()).unwrap()), expected);
}

#[test]
fn a_faulty_header_is_named() {
    let needs = "it needs id, lower, upper and size";
    assert_eq!(message(""), format!("line 1: the header has no `id` column; {needs}"));
    assert_eq!(
        message("Title\n\nid;lower;upper;bytes\n"),
        format!("line 3: the header has no `size` column; {needs}")
    );
    assert_eq!(
        message("id,lower,upper,end,size"),
        "line 1: the header has two columns for `upper`"
    );
    assert!(
        message(b"id,lower,upper,size\n\xe9,0,1,1").starts_with("line 2: the text is not UTF-8")
    );
}

#[test]
fn a_faulty_row_is_named_with_its_line() {
    for (row, cause) in [
        ("a,0,1,4", "the id \"a\" is already used on line 3"),
        ("b,5,1,4", "buffer \"b\": its lifetime ends before it starts"),
        ("b,0,1,9223372036854775807", "buffer \"b\": the sizes overflow"),
        ("b,0,1,99999999999999999999", "`size` is \"99999999999999999999\", but must be"),
        ("b,0,1,-4", "`size` is \"-4\", but must be"),
        ("b,0,1,64.000", "`size` is \"64.000\", but must be"),
        ("b,0.5,1,4", "`lower` is \"0.5\", but must be"),
        (",0,1,4", "`id` is \"\", but must be a name"),
        ("b,0,1,1,024", "the row has 5 cells, but the header has 4"),
        ("b,0,1", "the row has 3 cells, but the header has 4"),
    ] {
        for newline in ["\n", "\r\n", "\r"] {
            let found = message(["Title", "id,lower,upper,size", "a,0,1,4", "", row].join(newline));
            assert!(found.starts_with(&format!("line 5: {cause}")), "{found}");
        }
    }
}

#[test]
fn a_row_of_totals_is_not_taken_for_a_buffer() {
    let rows = "id,lower,upper,size\na,0,2,4\nb,1,3,8\n";
    assert!(message(format!("{rows}Total,1,5,12")).starts_with("line 4: the row is a total"));
    let table = BufferTable::parse(format!("{rows}total,2,4,8").as_bytes()).unwrap();
    assert_eq!(table.ids, ["a", "b", "total"]);
}
