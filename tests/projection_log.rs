//! The projection log, as programs and spreadsheets save it.

use proptest::prelude::*;
use spikeglow::Size;
use spikeglow::io::{LogUnit, ProjectionLog};
use spikeglow::thermal::Aim;
use tempfile::TempDir;

fn read(bytes: impl AsRef<[u8]>) -> spikeglow::Result<ProjectionLog> {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("dots.csv"), bytes).unwrap();
    ProjectionLog::read(&folder.path().join("dots.csv"))
}

#[test]
fn every_way_of_saving_gives_the_same_rows() {
    let log = ProjectionLog::new(LogUnit::Pixels, vec![(0.25, [10.5, -2.0]), (1200.5, [300.125, 40.0])]);
    for text in [
        "time,x,y\n0.25,10.5,-2\n1200.5,300.125,40",
        "\u{feff}Y, Power ,TIME (frames),X [px]\r\n40,1,1200.5,300.125\r\n,,,\r\n\r\n-2,1,0.25,10.5\r\n",
        "sep=;\nRun 3, carpet;;\n\nTime;X;Y\n0,25;10,5;\u{2212}2\n1.200,5;300,125;40\n",
        "time\tx\ty\tx error\r0,25\t10,5\t-2\t1\r1\u{a0}200,5\t300,125\t40\t1\r",
        "\"time\",\"x\",\"y\"\n\"0,25\",\"10,5\",-2\n\"1200,5\",\"300,125\",40\n",
        ",time,x,y,vx,vy\n0,0.25,10.5,-2,1,1\n,time,x,y,vx,vy\n1,\"1,200.5\",300.125,40,1,1\n",
        "time,x,y\nframes,px,px\n0.25,10.5,-2\n1200.5,300.125,40\n",
        "# time x y\n2.5e-01  1.05e+01 -2\n# paused\n1200.5 300.125 40\n",
    ] {
        assert_eq!(read(text).unwrap(), log, "{text}");
        let utf16 = "\u{feff}".encode_utf16().chain(text.trim_start_matches('\u{feff}').encode_utf16());
        assert_eq!(read(utf16.flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap(), log, "{text}");
    }
}

#[test]
fn what_is_ambiguous_or_wrong_is_named() {
    for (text, cause) in [
        ("", "no header"),
        ("0.25,10,20\n", "no header"),
        ("time,x,y\n\n", "no rows"),
        ("time,x,y\r\n\r\n1,2,3\r\n2,#N/A,4\r\n", "\"#N/A\" for x on line 4"),
        ("time;x;y\n0,5;2;3\n1,5;NaN;3\n", "\"NaN\" for x on line 3"),
        ("time,x,y\n1,2\n", "for y on line 2"),
        ("time,x,y\n\"1,250\",2,3\n", "decimals or thousands"),
        ("time,x,y\n0,25,10,5,20,5\n", "more numbers on line 2"),
        ("time,x,X,y\n1,2,3,4\n", "\"x\" and \"X\""),
        ("time_ms,x,y\n1,2,3\n", "times are in frames"),
        ("time,vx,vy\n[s],[V],[V]\n1,2,3\n", "times are in frames"),
        ("time,x (V),y (V)\n1,2,3\n", "volts under vx and vy"),
        ("PK\x03\x04", "save the log as CSV"),
    ] {
        let message = read(text).unwrap_err().to_string();
        assert!(message.contains(cause) && message.contains("dots.csv"), "{message}");
    }
}

#[test]
fn volts_need_a_galvo() {
    let log = read("time,Vx,V_y\n1.5,0.5,-1\n").unwrap();
    assert!(log.aims(None).unwrap_err().to_string().contains("--galvo"));
    let aims = log.aims(Some(&|volts| volts.map(|volt| 100.0 * volt as f32 + 200.0))).unwrap();
    assert_eq!(aims, [Aim { time: 1.5, place: [250.0, 100.0] }]);
}

#[test]
fn a_log_that_does_not_fit_says_why() {
    // Four dots a frame for 300 frames, all over 640x512.
    let check = |time: fn(f64) -> f64, place: fn([f32; 2]) -> [f32; 2], length| {
        let aim = |n: u32| Aim {
            time: time(f64::from(n) / 4.0),
            place: place([(n * 37 % 640) as f32, (n * 91 % 512) as f32]),
        };
        let aims: Vec<_> = (0..1200).map(aim).collect();
        ProjectionLog::check_fits(&aims, Size::new(640, 512).unwrap(), length).map_err(|cause| cause.to_string())
    };
    for length in [None, Some(1), Some(9), Some(300), Some(2700), Some(9000), Some(1 << 20)] {
        assert_eq!(check(|t| t, |p| p, length), Ok(()));
        assert_eq!(check(|t| t - 50.0, |p| p.map(|p| 1.2 * p - 60.0), length), Ok(()));
    }
    for (refusal, cause) in [
        (check(|t| t / 30.0, |p| p, Some(300)), "like seconds at about 30"),
        (check(|t| t / 9.0, |p| p, Some(300)), "like seconds at about 9"),
        (check(|t| t / 0.03, |p| p, Some(300)), "like milliseconds"),
        (check(|t| t + 300.0, |p| p, Some(300)), "all outside the video's 300 frames"),
        (check(|t| t + 1.7e9, |p| p, None), "all outside"),
        (check(|t| t, |p| p.map(|p| p / 640.0), None), "normalised"),
        (check(|t| t, |p| p.map(|p| p / 64.0 - 5.0), None), "volts"),
        (check(|t| t, |[x, y]| [y, x], None), "swapped"),
        (check(|t| t, |p| p.map(|p| p - 300.0), None), "outside the 640x512 frame"),
    ] {
        assert!(refusal.as_ref().is_err_and(|message| message.contains(cause)), "{cause}: {refusal:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_log_round_trips_with_either_decimal_mark(thousandths in prop::collection::vec([-9_999_999..9_999_999, 0..640_000, -5000..5000], 1..9), volts: bool) {
        let rows = thousandths.into_iter().map(|row: [i32; 3]| row.map(|value| f64::from(value) / 1e3));
        let log = ProjectionLog::new(if volts { LogUnit::Volts } else { LogUnit::Pixels }, rows.map(|[time, x, y]| (time, [x, y])).collect());
        let folder = TempDir::new().unwrap();
        log.write(&folder.path().join("a.csv")).unwrap();
        let text = std::fs::read_to_string(folder.path().join("a.csv")).unwrap();
        prop_assert_eq!(&read(&text).unwrap(), &log);
        prop_assert_eq!(&read(text.replace(',', ";").replace('.', ",")).unwrap(), &log);
    }

    #[test]
    fn any_text_is_sorted_finite_rows_or_one_line(text in "time[,;]x[,;]y\n([0-9,;.\"e −-]{0,12}[\r\n]){0,4}") {
        match read(text) {
            Ok(log) => prop_assert!(log.rows().is_sorted_by_key(|row| row.0) && log.rows().iter().all(|row| row.0.is_finite())),
            Err(refusal) => prop_assert_eq!(refusal.to_string().lines().count(), 1),
        }
    }
}
