use super::*;

const TRIPLES: &str = "0.5\n1 2 3\n4 5 6\n0.25\n-1 -2 -3.5\n-4 -5 -6\n";
const ROWS: &str = "0.5 1 2 3 4 5 6\n0.25 -1 -2 -3.5 -4 -5 -6\n";

#[test]
fn every_layout_gives_the_same_bodies() {
    let expected = [
        Body { mass: 0.5, position: [1.0, 2.0, 3.0], velocity: [4.0, 5.0, 6.0] },
        Body { mass: 0.25, position: [-1.0, -2.0, -3.5], velocity: [-4.0, -5.0, -6.0] },
    ];
    let reordered = "4 5 6 1 2 3 0.5\n-4 -5 -6 -1 -2 -3.5 0.25";
    let texts = [
        TRIPLES.to_owned(),
        format!("2\n{TRIPLES}"),
        format!("2\n0.0\n{TRIPLES}"),
        format!("2 0.0\n{TRIPLES}"),
        format!("Two bodies, at time 0; by hand\n\n2 # count\n{TRIPLES}"),
        TRIPLES.replace(' ', ", "),
        TRIPLES.replace('.', ","),
        TRIPLES.replace('\n', "\r"),
        TRIPLES.replace("0.25", "2.5D-01").replace("0.5", "+5d-1"),
        ROWS.to_owned(),
        format!("2\n0\n{ROWS}"),
        format!("2 bodies in orbit\n{ROWS}"),
        format!("# the x y z and m of two bodies\n{ROWS}"),
        ROWS.replace(' ', "\t").replace('\n', "\t\r\n\r\n"),
        ROWS.replace(' ', ";").replace('.', ","),
        ROWS.replace('-', "−"),
        "-1 0.5 1 2 3 4 5 6\n-1 0.25 -1 -2 -3.5 -4 -5 -6".to_owned(),
        format!("VX,vy,v_z,X (pc),Y,Z,Mass\n{}\n,,,,,,", reordered.replace(' ', ",")),
        format!("vx,vy,vz,x,y,z,m\nkm/s,km/s,km/s,m,m,m,kg\n{}", reordered.replace(' ', ",")),
        format!("vx [km/s] vy vz x y z m\n{reordered}"),
        format!("# u v w x y z m\n{reordered}"),
        format!("# made by hand\n#v1 v2 v3 x1 x2 x3 mass\n# in standard units\n{reordered}"),
        format!("% vx vy vz x y z m\n{reordered}"),
        format!("vx(km / s) vy vz x [10 pc] y z mass(1e6 Msun)\n{reordered}"),
        format!("# vx vy vz x y z mass [1e6 Msun]\n{reordered}"),
        format!("# mass, position, velocity\n{ROWS}"),
        format!("# positions in pc, and a total mass of 0.75\n# m q1 q2 q3 p1 p2 p3\n{ROWS}"),
        format!("# Plummer model with total mass of one\n{ROWS}"),
        format!("# columns: vx vy vz x y z m\n{reordered}"),
        "name,m,x,y,z,vx,vy,vz,note\n\"a, b\",\"0,5\",1,2,3,4,5,6,\nc,\"0,25\",-1,-2,\"-3,5\",-4,-5,-6,far".to_owned(),
    ];
    for text in texts {
        assert_eq!(
            read("m", &text, Precision::Single).unwrap_or_else(|error| panic!("{text}\n{error}")).bodies,
            expected,
            "{text}"
        );
    }
}

#[test]
fn a_table_may_lack_velocities() {
    let model = read("m", "x,y,z,m\n1,2,3,4", Precision::Single).unwrap();
    assert_eq!(model.bodies, [Body { mass: 4.0, position: [1.0, 2.0, 3.0], velocity: [0.0; 3] }]);
    assert!(!model.has_velocities);
    let commented = read("m", "# x y z u rho h m\n1 2 3 7 8 9 4", Precision::Single).unwrap();
    assert!(commented.bodies == model.bodies && !commented.has_velocities);
}

#[test]
fn bad_files_are_refused_at_their_line() {
    let cases = [
        (String::new(), "m: there are no bodies"),
        ("\0\0\0?".to_owned(), "m: this is a binary file"),
        ("0.5\n".to_owned(), "m:1: the file ends before its first body"),
        (format!("{TRIPLES}0.1\n1 2 3\n"), "m:8: the file ends before the velocity of body 3"),
        (format!("{TRIPLES}0.1\n1 2"), "m:8: expected 3 numbers, the position of body 3, but found 2"),
        (format!("{TRIPLES}1 2 3\n"), "m:7: expected 1 number, the mass of body 3"),
        (format!("3\n0\n{TRIPLES}"), "m:1: this line promises 3 bodies, but the file has 2"),
        (format!("1\n{ROWS}"), "m:1: this line promises 1 bodies, but the file has 2"),
        (format!("0.5\n{TRIPLES}"), "m:1: expected the number of bodies"),
        (format!("9999999999\n{TRIPLES}"), "m:1: a model may have at most 250000 bodies"),
        (format!("{ROWS}0.1 1 2 3"), "m:3: expected 7 numbers"),
        (format!("{ROWS}#N/A 1 2 3 4 5 6"), "m:3: this is not a number"),
        (ROWS.replace("-3.5", "NaN"), "m:2: this value is NaN"),
        (ROWS.replace("0.5", "nan"), "m:1: this value is NaN"),
        (ROWS.replace("0.5", "O.5"), "m:1: this is not a number"),
        (TRIPLES.replace("0.5", "nan"), "m:1: this value is NaN"),
        (ROWS.replace("-3.5", "1e39"), "m:2: this value is not finite in single precision"),
        (ROWS.replace("-3.5", "1,000"), "m:2: this number has `,`"),
        (ROWS.replace("0.25", "-0.25"), "m:2: this mass is negative"),
        (ROWS.replace('\n', " 9\n"), "m:1: a row of 8 numbers starts with an id"),
        ("1 2 3 4\n".to_owned(), "m:1: cannot tell what these 4 numbers are"),
        ("m,x,y,vx,vy,vz\n1,2,3,4,5,6".to_owned(), "m:1: the header has no column `z`"),
        ("a,b,c,d,e,f,g\n1,2,3,4,5,6,7".to_owned(), "m:1: the header has no column `m`"),
        (format!("# q1 q2 q3 p1 p2 p3 m\n{ROWS}"), "m:1: this describes the columns"),
        (format!("# x y z vx vy vz weight\n{ROWS}"), "m:1: this describes the columns"),
        (format!("# position, velocity, mass\n{ROWS}"), "m:1: this describes the columns"),
        (format!("x_pc y_pc z_pc vx_kms vy_kms vz_kms mass_msun\n{ROWS}"), "m:1: this describes the columns"),
        (format!("# Column 1: x\n# Column 4: vx\n# Column 7: mass\n{ROWS}"), "m:3: this describes the columns"),
        ("# x y z vx vy vz m\n1 1 2 3 4 5 6 7".to_owned(), "m:1: this describes the columns"),
        ("id,m,x,y,z\n1,1,2,3,4\nTotal,1,2,3,5".to_owned(), "m:3: this row sums up"),
        ("m,x,y,z,mass\n1,2,3,4,5".to_owned(), "m:1: this is a second column for `m`"),
        ("m,x,y,z\n1,2,3,4\n1,,3,4".to_owned(), "m:3: a number is missing"),
        ("1 2 3 4 5 6 7\n".repeat(MAX_BODIES + 1), "m:250001: a model may have at most"),
    ];
    for (text, expected) in cases {
        let error = read("m", &text, Precision::Single).map(|model| model.bodies).unwrap_err().to_string();
        assert!(error.starts_with(expected), "expected {expected}\nfound {error}");
    }
}

#[test]
fn no_cut_of_a_counted_file_loses_a_body_unnoticed() {
    let text = format!("2\n0\n{TRIPLES}");
    for end in 0..text.trim_end().len() {
        assert!(read("m", &text[..end], Precision::Single).is_err(), "{}", &text[..end]);
    }
}
