//! Numbers, as people write them in options and manifests.

/// Decimal, or hexadecimal after `0x`; `_` may part the digits.
pub fn parse_integer(text: &str) -> Option<u64> {
    let digits = text.trim().replace('_', "").to_ascii_lowercase();
    match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok(),
        None => digits.parse().ok(),
    }
}

pub(crate) fn parse_signed(text: &str) -> Option<i128> {
    match text.strip_prefix('-') {
        Some(magnitude) => parse_integer(magnitude).map(|magnitude| -i128::from(magnitude)),
        None => parse_integer(text.strip_prefix('+').unwrap_or(text)).map(i128::from),
    }
}

/// An integer of 32 bits.
pub fn parse_address(text: &str) -> Result<u32, &'static str> {
    let address = parse_integer(text).and_then(|address| address.try_into().ok());
    address.ok_or("an address is a number up to 0xffffffff, in decimal or, after 0x, in hexadecimal")
}

/// An address and a size, as `0x40000000+0x100`.
pub fn parse_range(text: &str) -> Result<(u32, u32), &'static str> {
    let (base, size) = text.split_once('+').ok_or("a range is an address and a size, such as 0x40000000+0x100")?;
    Ok((parse_address(base)?, parse_address(size)?))
}

/// The number of a CSR.
pub fn parse_csr(text: &str) -> Result<u16, &'static str> {
    parse_integer(text)
        .filter(|&number| number < 0x1000)
        .map(|number| number as u16)
        .ok_or("a CSR is a number up to 0xfff")
}

/// A whole number, which may be written as `2e9`.
pub fn parse_count(text: &str) -> Result<u64, &'static str> {
    let scientific = || text.parse::<f64>().ok().filter(|it| it.fract() == 0.0 && (0.0..1e19).contains(it));
    let count = parse_integer(text).or_else(|| scientific().map(|count| count as u64));
    count.ok_or("a count is a whole number, such as 5000000 or 5e6")
}

/// Hertz, which may be written as `50MHz`.
pub fn parse_frequency(text: &str) -> Result<u64, &'static str> {
    let lower = text.trim().to_ascii_lowercase().replace('_', "");
    let number = lower.strip_suffix("hz").unwrap_or(&lower);
    let prefixed = |(prefix, scale): (char, f64)| Some((number.strip_suffix(prefix)?, scale));
    let (number, scale) = [('k', 1e3), ('m', 1e6), ('g', 1e9)].into_iter().find_map(prefixed).unwrap_or((number, 1.0));
    let hertz = number.trim().parse::<f64>().ok().map(|number| (number * scale).round());
    let hertz = hertz.filter(|hertz| (1.0..=1e12).contains(hertz));
    hertz.map(|hertz| hertz as u64).ok_or("a frequency is from 1Hz to 1000GHz, such as 50MHz or 32768")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_as_people_write_them() {
        assert_eq!(["0X8000_0000", "128"].map(parse_address), [Ok(1 << 31), Ok(128)]);
        assert_eq!(["1.5e3", "1_500"].map(parse_count), [Ok(1500); 2]);
        assert_eq!(["12.5 MHz", "12500k", "12.5e6"].map(parse_frequency), [Ok(12_500_000); 3]);
        assert!(parse_address("0x100000000").is_err() && parse_count("-1").is_err() && parse_count("1.5").is_err());
        assert!(parse_frequency("0").is_err() && parse_frequency("nan").is_err());
    }
}
