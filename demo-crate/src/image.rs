//! An 8-bit RGB image, drawn or in a PNG file.

use std::error::Error;
use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::Path;

pub struct Image {
    pub width: usize,
    pub height: usize,
    /// Red, green and blue of each pixel, row by row.
    pub bytes: Vec<u8>,
}

impl Image {
    /// A colour gradient under a fine green grid, which shows a blur well.
    pub fn drawn(width: usize, height: usize) -> Image {
        let pixel = |x: usize, y: usize| {
            let green = if (x / 2 + y / 2).is_multiple_of(2) { 40 } else { 215 };
            [(x * 255 / width) as u8, green, (y * 255 / height) as u8]
        };
        let bytes = (0..width * height).flat_map(|at| pixel(at % width, at / width)).collect();
        Image { width, height, bytes }
    }

    /// Any PNG. Grey is made RGB, and alpha is dropped.
    pub fn read(path: &Path) -> Result<Image, Box<dyn Error>> {
        let mut decoder = png::Decoder::new(BufReader::new(File::open(path)?));
        decoder.set_transformations(png::Transformations::normalize_to_color8());
        let mut reader = decoder.read_info()?;
        let mut samples = vec![0; reader.output_buffer_size().ok_or("the image is too large")?];
        let frame = reader.next_frame(&mut samples)?;
        let pixels = samples[..frame.buffer_size()].chunks_exact(frame.color_type.samples());
        let bytes = pixels.flat_map(|pixel| *pixel.first_chunk().unwrap_or(&[pixel[0]; 3])).collect();
        Ok(Image { width: frame.width as usize, height: frame.height as usize, bytes })
    }

    pub fn write(&self, path: &Path) -> Result<(), Box<dyn Error>> {
        let file = BufWriter::new(File::create(path)?);
        let mut encoder = png::Encoder::new(file, self.width.try_into()?, self.height.try_into()?);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fast);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&self.bytes)?;
        Ok(writer.finish()?)
    }
}
