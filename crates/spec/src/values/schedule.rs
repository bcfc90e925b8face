//! When an Auto Scaling group acts.

use std::str::FromStr;

use super::read_as_text;

/// Five fields with single spaces between them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cron(pub String);

const MONTHS: &[&str] = &["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];
const DAYS: &[&str] = &["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];
const FIELDS: [(&str, u8, u8, &[&str]); 5] = [
    ("minute", 0, 59, &[]),
    ("hour", 0, 23, &[]),
    ("day", 1, 31, &[]),
    ("month", 1, 12, MONTHS),
    ("weekday", 0, 7, DAYS),
];

impl FromStr for Cron {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let fields: Vec<_> = text.split_whitespace().map(str::to_uppercase).collect();
        if fields.len() != FIELDS.len() {
            return Err("a schedule has five fields (minute, hour, day, month, weekday), such as \"0 18 * * MON-FRI\"".into());
        }
        for (field, (what, least, most, names)) in fields.iter().zip(FIELDS) {
            let is_value = |text: &str| {
                names.contains(&text) || text.parse().is_ok_and(|number| (least..=most).contains(&number))
            };
            let is_item = |item: &str| {
                let (range, step) = item.split_once('/').unwrap_or((item, "1"));
                step.parse::<u8>().is_ok_and(|step| step > 0)
                    && (range == "*" || range.splitn(2, '-').all(is_value))
            };
            if !field.split(',').all(is_item) {
                return Err(format!(
                    "{field} is no {what}: expected *, or numbers from {least} to {most} in lists and ranges"
                ));
            }
        }
        Ok(Self(fields.join(" ")))
    }
}

/// An IANA name, spelt as the database does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TimeZone(pub String);

impl FromStr for TimeZone {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let database = jiff::tz::db();
        match database.get(text).ok().as_ref().and_then(|zone| zone.iana_name()) {
            Some("UTC") => Ok(Self("Etc/UTC".into())),
            Some(name) => Ok(Self(name.to_owned())),
            // A bare container has no database, so AWS is left to judge.
            None if database.is_definitively_empty() => Ok(Self(text.to_owned())),
            None => Err("expected an IANA time zone, such as Europe/Copenhagen"),
        }
    }
}

read_as_text!(Cron: "cron", TimeZone: "time zone");
