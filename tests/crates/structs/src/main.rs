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
    Ok(())
}
