//! A whole job on real data.

use gridwave::Device;
use gridwave_workspace::mri::{self, Scan};
use gridwave_workspace::{Result, widen};

use crate::check::assert_close;
use crate::harness::{Cases, Need, case, data_folder};

pub fn cases() -> Vec<Cases> {
    vec![case!(cg_sense_gives_the_expected_image).needing(Need::Data)]
}

fn cg_sense_gives_the_expected_image(device: &Device) -> Result {
    let scan = Scan::cardiac(&data_folder().ok_or("no data folder")?.join("mri"))?;
    let image = mri::reconstruct(&scan, device)?;
    assert_close("the image", &image, &widen(&scan.expected).into_dyn(), 2e-4)
}
