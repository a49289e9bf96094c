//! Decodes a file as editors save it: UTF-8 or UTF-16, with or without a BOM, with any line ends.

use encoding_rs::{Encoding, UTF_8};

/// A file that is neither UTF-8 nor UTF-16, such as one saved in a Windows code page.
#[derive(Debug, PartialEq, Eq)]
pub struct NotUtf8 {
    /// The first line with a byte that cannot be decoded.
    pub line: usize,
    /// The text, with U+FFFD in the place of such bytes.
    pub lossy_text: String,
}

/// A file with a UTF-16 BOM is never refused, since the BOM settles its encoding.
pub fn try_decode_file(mut bytes: &[u8]) -> Result<String, NotUtf8> {
    let is_utf16 = Encoding::for_bom(bytes).is_some_and(|(encoding, _)| encoding != UTF_8);
    if is_utf16 {
        // Callers may pass only the start of a file, cut in the middle of a unit.
        bytes = &bytes[..bytes.len() - bytes.len() % 2];
    }
    let (text, _, had_errors) = UTF_8.decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    if is_utf16 || !had_errors {
        return Ok(text);
    }
    let valid_start = decode_file(&bytes[..Encoding::utf8_valid_up_to(bytes)]);
    Err(NotUtf8 {
        line: valid_start.matches('\n').count() + 1,
        lossy_text: text,
    })
}

/// For callers that accept U+FFFD in the place of what cannot be decoded.
pub fn decode_file(bytes: &[u8]) -> String {
    try_decode_file(bytes).unwrap_or_else(|error| error.lossy_text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_decode_however_they_were_saved() {
        for (bytes, text) in [
            (&b"\xef\xbb\xbfa\r\nb\r"[..], "a\nb\n"),
            (b"\xff\xfea\0\r\0\n\0", "a\n"),
            (b"\xfe\xff\0a", "a"),
            (b"\xff\xfea\0b", "a"),
            (b"\xff\xfe\0\xd8a\0", "\u{fffd}a"),
            (b"\xef\xbf\xbd", "\u{fffd}"),
        ] {
            assert_eq!(try_decode_file(bytes).as_deref(), Ok(text));
        }
    }

    #[test]
    fn a_code_page_is_refused_with_its_first_bad_line() {
        let error = try_decode_file(b"\xef\xbb\xbf\xef\xbf\xbd\r\nb\rcaf\xe9\n\xe9").unwrap_err();
        assert_eq!(error.line, 3);
        assert_eq!(error.lossy_text, "\u{fffd}\nb\ncaf\u{fffd}\n\u{fffd}");
    }
}
