//! Distributions as gauges for Prometheus to scrape.

use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::metrics::MetricType;

use crate::counts::model::{Bin, Distribution};
use crate::support::memory::Buffer;
use crate::web::gauges::{Family, encode_value, write};

pub(super) fn write_gauges(out: &mut Buffer, mut distributions: Vec<Distribution>) {
    // Prometheus refuses a scrape that has a series twice.
    distributions.sort_by(|a, b| a.name.cmp(&b.name));
    distributions.dedup_by(|a, b| a.name == b.name);
    write(out, Gauges(distributions));
}

#[derive(Debug)]
struct Gauges(Vec<Distribution>);

const BY_DISTRIBUTION: [Family<Distribution>; 3] = [
    (
        "distribution_z",
        "The decayed total of a distribution.",
        |read| read.z,
    ),
    (
        "distribution_bins",
        "The number of bins of a distribution.",
        |read| read.bin_count as f64,
    ),
    (
        "distribution_forgotten",
        "1 if every observation is forgotten, so that each bin shows 1.",
        |read| read.forgotten.into(),
    ),
];
const BY_BIN: [Family<Bin>; 2] = [
    ("bin_decayed", "The decayed count of a bin.", |bin| {
        bin.count
    }),
    ("bin_p", "The share of a bin in its distribution.", |bin| {
        bin.p
    }),
];

impl Collector for Gauges {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        for (name, help, value) in BY_DISTRIBUTION {
            let mut family = out.encode_descriptor(name, help, None, MetricType::Gauge)?;
            for read in &self.0 {
                let labels = [("distribution", &*read.name)];
                encode_value(family.encode_family(&labels)?, value(read))?;
            }
        }
        for (name, help, value) in BY_BIN {
            let mut family = out.encode_descriptor(name, help, None, MetricType::Gauge)?;
            for read in &self.0 {
                for bin in &read.bins {
                    let labels = [("distribution", &*read.name), ("bin", &*bin.bin)];
                    encode_value(family.encode_family(&labels)?, value(bin))?;
                }
            }
        }
        Ok(())
    }
}
