//! Structs in slices, by value and as a result.

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

use kernels::{pixel, settings};

fn main() -> Result<(), kernels::Error> {
    let mut pixels = [9, 4, 7].map(|red| pixel { channel: [red, 0, 0], seen: false, weight: 2.0 });
    kernels::tint_strided(&mut pixels, 2, settings { mode: kernels::mode_SCALE, by: 3.0 }, 2)?;
    assert_eq!(pixels.map(|it| (it.weight, it.seen)), [(6.0, true), (2.0, false), (6.0, true)]);
    assert_eq!(kernels::darkest(&pixels, 3)?, pixels[1]);
    assert_eq!(unsafe { kernels::sys::darkest(pixels.as_ptr(), 3) }, pixels[1]);
    assert_eq!(kernels::tint(&mut pixels, 4, settings::default()).unwrap_err().needed(), 4);

    let halved = kernels::halve(kernels::Context { value: 7 })?;
    assert_eq!(halved, kernels::Result { value: 3, error: kernels::types::Error { code: 1 } });

    kernels::smudge(&mut pixels[1..], 3)?;
    assert_eq!(unsafe { (&raw const pixels[1].seen).cast::<u8>().read() }, 1);
    layouts()
}

fn layouts() -> Result<(), kernels::Error> {
    use kernels::{flags, header, list, point_t, spaced, tagged, tight};
    assert_eq!(kernels::sum(&[point_t { x: 1.5 as kernels::real, y: 2.25f32, count: 3i16 }])?, 6.75);

    let header = header { type_: 255, length: 1, flag: 255, id: 2, ..header::default() };
    let mut spaced = spaced { b: 4.0, c: [0.0, 8.0, 0.0, 0.0], n: 32usize, ..spaced::default() };
    spaced.z.im = 16.0;
    let tight = [tight::default(), tight { x: 64.0, ..tight::default() }];
    assert_eq!(kernels::fields(&[header], spaced, &tight)?, 127.0);

    let mut flags = flags { between: 9, ..flags::default() };
    flags.set_a(7);
    flags.set_b(-1000);
    flags.set_c(0x1234_5678);
    let next = kernels::next(flags)?;
    assert_eq!((next.a(), next.b(), next.on(), next.level()), (0, -1001, true, kernels::level_HIGH));
    assert_eq!((next.between, next.c()), (9, 0x2468_acf0));

    let mut tagged = tagged { kind: kernels::tagged_PART, ..tagged::default() };
    (tagged.__bindgen_anon_1.part, tagged.colour.g) = (0.5, 2);
    assert_eq!(kernels::value(&[tagged])?, 2.5);

    unsafe extern "C" fn twice(x: f32) -> f32 {
        2.0 * x
    }
    let mut last = list { values: [3.0].as_ptr(), ..list::default() };
    let mut list = list { next: &raw mut last, apply: Some(twice), ..list::default() };
    assert_eq!(unsafe { kernels::first(&raw mut list) }?, 6.0);
    Ok(())
}
