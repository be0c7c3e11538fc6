//! Program files read into one type, with symbols and source lines.
