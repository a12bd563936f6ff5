//! Any bytes as text that is safe to show.

/// What would part a bare word from itself, in a command or in a preview.
const MISTAKABLE: [char; 5] = [' ', ',', '\'', '\\', '…'];

/// The first `width` characters of `word`: bare if that is unmistakable, and otherwise in quotes with
/// redis-cli's escapes. Unlike redis-cli, it leaves printable text of any language as it is.
pub fn readable_word(word: &[u8], width: usize) -> String {
    // No character takes more than four bytes.
    let start = &word[..word.len().min(width.saturating_add(1).saturating_mul(4))];
    let mut pieces = start.utf8_chunks().flat_map(|chunk| {
        chunk.valid().chars().map(escape).chain(chunk.invalid().iter().map(|&byte| escape_byte(byte)))
    });
    let mut text: String = pieces.by_ref().take(width).collect();
    let unescaped = text.replace("\\\"", "\"");
    if unescaped != text && !unescaped.contains(['\'', '\\']) {
        // JSON reads better this way.
        text = format!("'{unescaped}'");
    } else if text.is_empty()
        || text == "#"
        || text.starts_with(|first| ('\u{2018}'..='\u{201e}').contains(&first))
        || text.contains(MISTAKABLE)
    {
        text = format!("\"{text}\"");
    }
    if pieces.next().is_some() {
        text.push('…');
    }
    text
}

fn escape(letter: char) -> String {
    match letter {
        '\'' => letter.into(),
        '"' | '\\' | '\n' | '\r' | '\t' => letter.escape_default().collect(),
        _ if is_printable(letter) => letter.into(),
        _ => letter.to_string().bytes().map(escape_byte).collect(),
    }
}

/// False of what is invisible or reorders the text around it. The letter before lets combining marks pass.
fn is_printable(letter: char) -> bool {
    String::from_iter(['a', letter]).escape_debug().count() == 2
}

fn escape_byte(byte: u8) -> String {
    format!("\\x{byte:02x}")
}
