//! Blurs the green channel of a rectangle of an RGB image, with a C kernel that knows only
//! contiguous floats: once through a generated variant, and once by copying.

mod image;
mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use image::Image;

const USAGE: &str = "usage: demo-crate [IN.png [OUT.png]]

Blurs the green channel of the middle of IN.png, or of a drawn 4000x4000 image, into OUT.png
(blurred.png in the temporary folder by default), and times that against copy-then-call.";

const GREEN: usize = 1;
const ROUNDS: usize = 9;

/// One channel of a rectangle, as a place in an image's bytes.
#[derive(Clone, Copy)]
struct Window {
    start: usize,
    width: usize,
    height: usize,
    /// Bytes from one row to the next.
    pitch: usize,
}

impl Window {
    /// All but a margin of a sixteenth on each side.
    fn middle_of(image: &Image, channel: usize) -> Window {
        let (left, top, pitch) = (image.width / 16, image.height / 16, image.width * 3);
        let (width, height) = (image.width - 2 * left, image.height - 2 * top);
        Window { start: top * pitch + left * 3 + channel, width, height, pitch }
    }
}

/// With the variant: one call, and no copy.
fn blur_through_view(src: &[u8], dst: &mut [u8], window: Window) -> Result<(), kernels::Error> {
    let Window { start, width, height, pitch } = window;
    kernels::blur_channel(&src[start..], &mut dst[start..], width as i32, height as i32, pitch)
}

/// Without it: gather into floats, call the original, and scatter what it wrote.
fn blur_by_copying(
    src: &[u8],
    dst: &mut [u8],
    window: Window,
    [input, output]: &mut [Vec<f32>; 2],
) -> Result<(), kernels::Error> {
    let Window { start, width, height, pitch } = window;
    for (floats, row) in input.chunks_exact_mut(width).zip(src[start..].chunks(pitch)) {
        let (last, floats) = floats.split_last_mut().expect("a row has a pixel");
        for (float, pixel) in floats.iter_mut().zip(row.as_chunks::<3>().0) {
            *float = f32::from(pixel[0]) * (1.0 / 255.0);
        }
        *last = f32::from(row[3 * (width - 1)]) * (1.0 / 255.0);
    }
    kernels::blur(input, output, width as i32, height as i32)?;
    let rows = output.chunks_exact(width).zip(dst[start..].chunks_mut(pitch));
    for (floats, row) in rows.take(height - 1).skip(1) {
        for (float, pixel) in floats[..width - 1].iter().zip(row.as_chunks_mut::<3>().0).skip(1) {
            pixel[0] = to_byte(float * 255.0);
        }
    }
    Ok(())
}

/// `value.round_ties_even() as u8` for any number. That would call libm for each pixel on plain
/// x86-64, which is no fair comparison; adding 2^23 rounds in one instruction.
fn to_byte(value: f32) -> u8 {
    (value.clamp(0.0, 255.0) + 8_388_608.0).to_bits() as u8
}

fn timed(work: impl FnOnce() -> Result<(), kernels::Error>) -> Result<Duration, kernels::Error> {
    let start = Instant::now();
    work().map(|()| start.elapsed())
}

/// The blurred image, and the best times of the variant and of copy-then-call.
fn compare(image: &Image, rounds: usize) -> Result<(Image, [Duration; 2]), Box<dyn Error>> {
    let window = Window::middle_of(image, GREEN);
    let (mut viewed, mut copied) = (image.bytes.clone(), image.bytes.clone());
    let mut scratch = [0, 1].map(|_| vec![0.0; window.width * window.height]);
    let mut best = [Duration::MAX; 2];
    for _ in 0..rounds {
        best[0] = best[0].min(timed(|| blur_through_view(&image.bytes, &mut viewed, window))?);
        best[1] = best[1].min(timed(|| blur_by_copying(&image.bytes, &mut copied, window, &mut scratch))?);
    }
    if viewed != copied {
        return Err("the variant and copy-then-call disagree".into());
    }
    Ok((Image { bytes: viewed, ..*image }, best))
}

fn run(paths: &[PathBuf]) -> Result<(), Box<dyn Error>> {
    let image = match paths.first() {
        Some(path) => Image::read(path).map_err(|why| format!("cannot read {}: {why}", path.display()))?,
        None => Image::drawn(4000, 4000),
    };
    let (blurred, [variant, copying]) = compare(&image, ROUNDS)?;
    let out = paths.get(1).cloned().unwrap_or_else(|| std::env::temp_dir().join("blurred.png"));
    blurred.write(&out).map_err(|why| format!("cannot write {}: {why}", out.display()))?;

    let Window { width, height, .. } = Window::middle_of(&image, GREEN);
    println!("blurred the green of {width}x{height} pixels of a {}x{} image", image.width, image.height);
    println!("copy-then-call    {copying:>9.2?}");
    let speedup = copying.as_secs_f64() / variant.as_secs_f64();
    println!("variant, {:<8} {variant:>9.2?}   {speedup:.1}x as fast, with the same bytes", kernels::isa());
    println!("wrote {}", out.display());
    Ok(())
}

fn main() -> ExitCode {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    if paths.len() > 2 || paths.iter().any(|path| path.to_string_lossy().starts_with('-')) {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    }
    if let Err(error) = run(&paths) {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_green_inside_the_window_changes() {
        for (width, height) in [(1, 1), (2, 5), (3, 3), (131, 37)] {
            let image = Image::drawn(width, height);
            let (blurred, _) = compare(&image, 1).unwrap();
            let changed = (0..image.bytes.len()).filter(|&at| image.bytes[at] != blurred.bytes[at]);
            let Window { width, height, .. } = Window::middle_of(&image, GREEN);
            let inside = width.saturating_sub(2) * height.saturating_sub(2);
            assert_eq!(changed.inspect(|at| assert_eq!(at % 3, GREEN)).count(), inside);
        }
    }
}
