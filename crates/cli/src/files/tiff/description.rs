//! What the first page's description says of the whole stack.

use serde_json::Value;
use tiff::decoder::IfdDecoder;
use tiff::tags::Tag;

use crate::files::movie::Channels;

/// The axes are stated well before this, however many planes an OME description goes on to list.
const LONGEST: u64 = 1 << 16;

pub struct Description {
    /// The number of pages, which counts where only the first has a directory.
    pub images: Option<usize>,
    pub channels: Channels,
}

impl Description {
    /// Understands ImageJ, tifffile and OME. Any other text, or none, describes a plain movie.
    pub fn read(tags: &mut IfdDecoder) -> Self {
        let length = tags.find_entry(Tag::ImageDescription).map_or(0, |entry| entry.count());
        let mut bytes = vec![0; length.min(LONGEST) as usize];
        // What cannot be read stays zero, and so ends the text.
        let _ = tags.find_tag_bytes(Tag::ImageDescription, &mut bytes, 0);
        Self::parse(&bytes)
    }

    fn parse(bytes: &[u8]) -> Self {
        let text = String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or(&[]));
        let known = from_imagej(&text).or_else(|| from_tifffile(&text)).or_else(|| from_ome(&text));
        known.unwrap_or(Self { images: None, channels: Channels::Count(1) })
    }
}

fn from_imagej(text: &str) -> Option<Description> {
    text.strip_prefix("ImageJ=")?;
    let count = |key: &str| {
        let value = text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='))?;
        value.trim().parse::<usize>().ok().filter(|&count| count > 0)
    };
    // A plain stack calls its frames slices.
    let channels = match ["frames", "slices", "channels"].map(|key| count(key).unwrap_or(1)) {
        [1, _, channels] | [_, 1, channels] => Channels::Count(channels),
        axes => unclear(axes),
    };
    Some(Description { images: count("images"), channels })
}

fn from_tifffile(text: &str) -> Option<Description> {
    let description: Value = serde_json::from_str(text).ok()?;
    let shape = description["shape"].as_array()?.iter().map(Value::as_u64);
    let mut shape: Vec<u64> = shape.collect::<Option<_>>()?;
    shape.retain(|&length| length != 1);
    let leading = &shape[..shape.len().saturating_sub(2)];
    let images =
        leading.iter().try_fold(1_usize, |images, &axis| images.checked_mul(axis as usize));
    let channels = match leading.len() {
        0 | 1 => Channels::Count(1),
        _ => Channels::Unclear(format!("the shape {shape:?}")),
    };
    Some(Description {
        images: images.filter(|&count| count > 0 && description["truncated"] == true),
        channels,
    })
}

fn from_ome(text: &str) -> Option<Description> {
    let (_, text) = text.split_once("<OME")?;
    let attribute = |name: &str| text.split_once(&format!(" {name}=\""))?.1.split('"').next();
    let axes = ["SizeT", "SizeZ", "SizeC"].map(|name| attribute(name)?.parse().ok());
    let axes = axes.map(|length| length.filter(|&length| length > 0).unwrap_or(1));
    let channels = match axes {
        [1, _, 1] | [_, 1, 1] => Channels::Count(1),
        axes => unclear(axes),
    };
    Some(Description { images: None, channels })
}

fn unclear([times, planes, channels]: [usize; 3]) -> Channels {
    Channels::Unclear(format!("{times} times, {planes} planes and {channels} channels"))
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    /// The three dialects, with numbers that are ordinary, zero, vast or no numbers.
    fn dialects() -> impl Strategy<Value = String> {
        let number = r"([0-3]|[0-9]{1,20}|4294967296|18446744073709551615|-1|1e3|\PC{0,2})";
        let patterns = [
            format!(r"ImageJ=1\n((images|frames|slices|channels)={number}\n){{0,5}}"),
            format!(r#"\{{"shape": \[({number}, ){{0,5}}{number}\], "truncated": (true|0)\}}"#),
            format!(r#"<OME( Size[TZC]="{number}"?){{0,4}}"#),
        ];
        prop::strategy::Union::new(patterns.map(|text| prop::string::string_regex(&text).unwrap()))
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(20_000))]

        /// A movie's pages are divided by the channels.
        #[test]
        fn any_description_gives_a_positive_number_of_channels_or_a_reason(
            text in dialects(),
            damage in vec(any::<(prop::sample::Index, u8)>(), 0..3),
        ) {
            let mut bytes = text.into_bytes();
            damage.into_iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = byte);
            let Description { images, channels } = Description::parse(&bytes);
            prop_assert_ne!(images, Some(0));
            match channels {
                Channels::Count(count) => prop_assert!(count > 0),
                Channels::Unclear(reason) => prop_assert!(!reason.is_empty()),
            }
        }
    }
}
