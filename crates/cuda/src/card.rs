//! The capabilities of CUDA devices.

use gridwave_gpu::{Capabilities, Language, PtxTarget};

use crate::kernel::{MAX_BINDINGS, PORTABLE_CLUSTER};

/// The architectures that PTX is written for. A card takes the newest that is not newer than itself.
const TARGETS: [u32; 8] = [50, 60, 70, 75, 80, 86, 89, 90];

/// What differs between cards.
pub(crate) struct Card {
    pub(crate) product: String,
    /// Such as 90 for `sm_90`.
    pub(crate) architecture: u32,
    pub(crate) memory_bytes: usize,
    pub(crate) processors: usize,
    pub(crate) shared_bytes: usize,
    /// That of the second level.
    pub(crate) cache_bytes: usize,
    /// How many times as long `f64` takes as `f32`.
    pub(crate) f64_slowness: u32,
    /// Whether the system ends long kernels, as it does on a card that drives a display.
    pub(crate) has_watchdog: bool,
}

impl Card {
    /// A well-known card of the given architecture.
    pub(crate) fn typical(architecture: u32) -> Option<Self> {
        let (gibibytes, processors, shared_kibibytes, cache_mebibytes) = match architecture {
            70 => (16, 80, 96, 6),    // V100
            75 => (16, 40, 64, 4),    // T4
            80 => (40, 108, 163, 40), // A100
            86 => (24, 72, 99, 6),    // A10
            89 => (24, 58, 99, 48),   // L4
            90 => (80, 132, 227, 50), // H100
            _ => return None,
        };
        Some(Self {
            product: format!("ptxas for sm_{architecture}"),
            architecture,
            memory_bytes: usize::saturating_mul(gibibytes, 1 << 30),
            processors,
            shared_bytes: shared_kibibytes << 10,
            cache_bytes: cache_mebibytes << 20,
            f64_slowness: if architecture.is_multiple_of(10) { 2 } else { 32 },
            has_watchdog: !architecture.is_multiple_of(10),
        })
    }

    /// This card, held to the limits of a [typical](Self::typical) one of an earlier `architecture`.
    pub(crate) fn held_to(self, architecture: u32) -> Option<Self> {
        let other = Self::typical(architecture).filter(|_| architecture <= self.architecture)?;
        Some(Self {
            product: format!("{} as sm_{architecture}", self.product),
            memory_bytes: other.memory_bytes.min(self.memory_bytes),
            shared_bytes: other.shared_bytes.min(self.shared_bytes),
            ..other
        })
    }

    /// Those under a driver for this version of `cuda`.
    pub(crate) fn capabilities(self, cuda: (u32, u32)) -> Capabilities {
        let known = TARGETS.into_iter().rfind(|&known| known <= self.architecture);
        // CUDA 12.0 reads PTX 8.0, and 12.1 brought the version with atomics on vectors.
        let version = (8, u32::from(cuda >= (12, 1)));
        let target = PtxTarget { version, architecture: known.unwrap_or(TARGETS[0]) };
        Capabilities {
            product: self.product,
            language: Language::Ptx(target),
            memory_bytes: self.memory_bytes,
            processors: self.processors,
            max_threads: 1024,
            shared_bytes: self.shared_bytes,
            max_bindings: MAX_BINDINGS,
            max_buffer_bytes: self.memory_bytes,
            // No binding is limited but by memory, and this leaves room for arithmetic.
            max_binding_bytes: usize::MAX / 16 + 1,
            binding_alignment: 16,
            binds_ranges_apart: true,
            max_iterations: 1 << 30,
            submission_work: self
                .has_watchdog
                .then(|| Capabilities::work_of_card(self.memory_bytes)),
            f64: true,
            i64: true,
            f32_atomics: true,
            f64_atomics: target.architecture >= 60,
            i64_atomics: true,
            vector_atomics: target.architecture >= 90 && version >= (8, 1),
            fast_f64: self.f64_slowness <= 4,
            subgroup_threads: 32,
            // Those of the cards outside data centres are at most 8 times as fast as their threads.
            matrix_units: matches!(self.architecture, 80 | 90 | 100 | 103),
            // Only a whole Hopper card is sure to have 16 multiprocessors side by side. A launch that is cut could split one.
            max_cluster: match self.architecture {
                _ if self.has_watchdog => 1,
                90 if self.processors >= 114 => 2 * PORTABLE_CLUSTER,
                90 | 100 | 103 => PORTABLE_CLUSTER,
                _ => 1,
            },
            coherent_bytes: if target.architecture >= 70 { self.cache_bytes } else { 0 },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_card_gets_ptx_that_it_and_its_driver_can_take() {
        let target = |architecture, cuda| {
            let device = Card { architecture, ..Card::typical(90).unwrap() }.capabilities(cuda);
            let Language::Ptx(target) = device.language else { unreachable!() };
            (target.architecture, target.version, device.vector_atomics)
        };
        assert_eq!(target(61, (12, 4)), (60, (8, 1), false));
        assert_eq!(target(87, (12, 6)), (86, (8, 1), false));
        assert_eq!(target(90, (12, 0)), (90, (8, 0), false));
        assert_eq!(target(120, (13, 0)), (90, (8, 1), true));
    }

    #[test]
    fn a_card_is_held_only_to_less_than_it_has() {
        let held = |own, other| Card::typical(own).unwrap().held_to(other);
        let turing = held(90, 75).unwrap().capabilities((13, 0));
        assert!(
            !(turing.matrix_units
                || turing.vector_atomics
                || turing.fast_f64
                || turing.max_cluster > 1)
        );
        assert_eq!((turing.shared_bytes, held(89, 80).unwrap().shared_bytes), (64 << 10, 99 << 10));
        assert!(held(80, 89).is_none());
    }
}
