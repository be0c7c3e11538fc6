//! The `format` number of the files that users keep: 1 if absent, and raised when a release changes what a file means.

/// Gives the format of a file that states `found`, or the message to refuse it with. `kind` is such as "machine file".
pub fn check_format(kind: &str, found: i64, latest: u32) -> Result<u32, String> {
    match u32::try_from(found) {
        _ if found < 1 => Err("`format` is a whole number, counted from 1".to_owned()),
        Ok(format) if format <= latest => Ok(format),
        _ => {
            Err(format!("this {kind} has format {found}, and this tickrv reads up to format {latest}: upgrade tickrv"))
        }
    }
}
