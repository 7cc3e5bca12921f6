//! Physical devices: capability queries and selection.

use std::ffi::CStr;

use ash::{khr, vk};
use glam::UVec2;

use super::instance::Instance;
use super::loader::make_no_driver_error;
use super::surface::Surface;
use crate::error::{Error, Result};

/// A Vulkan device on this machine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The driver's name for it.
    pub name: String,
    /// "discrete", "integrated", "virtual", "software" or "other".
    pub kind: &'static str,
    /// The supported MSAA sample counts.
    pub msaa: Vec<u32>,
    /// Required features that the device does not support. Empty if it is usable.
    pub missing: Vec<&'static str>,
}

impl DeviceInfo {
    pub(crate) fn is_software(&self) -> bool {
        self.kind == "software"
    }
}

/// In order of preference.
const DEVICE_TYPES: [(vk::PhysicalDeviceType, &str); 4] = [
    (vk::PhysicalDeviceType::DISCRETE_GPU, "discrete"),
    (vk::PhysicalDeviceType::INTEGRATED_GPU, "integrated"),
    (vk::PhysicalDeviceType::VIRTUAL_GPU, "virtual"),
    (vk::PhysicalDeviceType::CPU, "software"),
];

/// Lists the Vulkan devices in order of preference. `DeviceOptions::device` accepts an index into this list.
pub fn devices() -> Result<Vec<DeviceInfo>> {
    Ok(Adapter::enumerate_adapters(&Instance::new(&Default::default(), None)?)?
        .into_iter()
        .map(|adapter| adapter.info)
        .collect())
}

#[derive(Default)]
pub struct Features {
    core: vk::PhysicalDeviceFeatures,
    v12: vk::PhysicalDeviceVulkan12Features<'static>,
    v13: vk::PhysicalDeviceVulkan13Features<'static>,
}

/// Required format features that Vulkan does not guarantee. Desktop GPUs support all of them.
const REQUIRED_FORMAT_FEATURES: [(vk::Format, vk::FormatFeatureFlags, &str); 4] = {
    use vk::{Format, FormatFeatureFlags as FormatFeature};
    [
        (Format::B10G11R11_UFLOAT_PACK32, FormatFeature::COLOR_ATTACHMENT, "drawing to B10G11R11_UFLOAT"),
        (Format::D32_SFLOAT, FormatFeature::DEPTH_STENCIL_ATTACHMENT, "drawing to D32_SFLOAT"),
        (Format::R32_SFLOAT, FormatFeature::SAMPLED_IMAGE_FILTER_LINEAR, "filtering of R32_SFLOAT"),
        (Format::R32G32B32A32_SFLOAT, FormatFeature::SAMPLED_IMAGE_FILTER_LINEAR, "filtering of R32G32B32A32_SFLOAT"),
    ]
};

impl Features {
    /// The required device features. Selection tests these, not the API version, which RenderDoc lowers.
    fn list_required_features(&mut self) -> [(&'static str, &mut vk::Bool32); 13] {
        [
            ("depthClamp", &mut self.core.depth_clamp),
            ("drawIndirectFirstInstance", &mut self.core.draw_indirect_first_instance),
            ("fullDrawIndexUint32", &mut self.core.full_draw_index_uint32),
            ("multiDrawIndirect", &mut self.core.multi_draw_indirect),
            ("samplerAnisotropy", &mut self.core.sampler_anisotropy),
            ("shaderClipDistance", &mut self.core.shader_clip_distance),
            ("shaderStorageImageExtendedFormats", &mut self.core.shader_storage_image_extended_formats),
            ("shaderStorageImageWriteWithoutFormat", &mut self.core.shader_storage_image_write_without_format),
            ("scalarBlockLayout", &mut self.v12.scalar_block_layout),
            ("timelineSemaphore", &mut self.v12.timeline_semaphore),
            ("dynamicRendering", &mut self.v13.dynamic_rendering),
            ("maintenance4", &mut self.v13.maintenance4),
            ("synchronization2", &mut self.v13.synchronization2),
        ]
    }

    pub fn create_required() -> Self {
        let mut features = Self::default();
        features.list_required_features().into_iter().for_each(|(_, feature)| *feature = vk::TRUE);
        features
    }

    pub fn build_chain(&mut self) -> vk::PhysicalDeviceFeatures2<'_> {
        let head = vk::PhysicalDeviceFeatures2::default().features(self.core);
        head.push_next(&mut self.v12).push_next(&mut self.v13)
    }
}

pub struct Adapter {
    pub raw: vk::PhysicalDevice,
    pub info: DeviceInfo,
    pub limits: vk::PhysicalDeviceLimits,
    pub queue_family: u32,
    pub timestamp_bits: u32,
    /// The index and `timestampValidBits` of each family with graphics, compute and timestamps.
    usable_queue_families: Vec<(u32, u32)>,
    extensions: Vec<vk::ExtensionProperties>,
}

impl Adapter {
    /// The device that `selector` gives by index or by a part of its name, or else the best usable one that can present
    /// to `surface`.
    pub fn select_adapter(instance: &Instance, selector: Option<&str>, surface: Option<&Surface>) -> Result<Self> {
        let mut adapters = Self::enumerate_adapters(instance)?;
        if let Some(selector) = selector {
            let find_by_name =
                || adapters.iter().position(|a| a.info.name.to_lowercase().contains(&selector.to_lowercase()));
            let index = selector
                .parse()
                .ok()
                .filter(|&index| index < adapters.len())
                .or_else(find_by_name)
                .ok_or_else(|| {
                    let names: Vec<_> =
                        adapters.iter().enumerate().map(|(i, a)| format!("{i} ({})", a.info.name)).collect();
                    Error::Unsupported(format!("no device matches \"{selector}\": choose from {}", names.join(", ")))
                })?;
            adapters = vec![adapters.swap_remove(index)];
        }
        let mut first_error = None;
        for mut adapter in adapters {
            match adapter.check_features().and_then(|()| surface.map_or(Ok(()), |s| adapter.select_present_queue(s))) {
                Ok(()) => {
                    if first_error.is_some() {
                        log::info!("using {}: no better device can present to this window", adapter.info.name);
                    }
                    return Ok(adapter);
                }
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error.expect("`enumerate_adapters` returns at least one adapter"))
    }

    fn check_features(&self) -> Result<()> {
        let DeviceInfo { name, missing, .. } = &self.info;
        if !missing.is_empty() {
            let missing = missing.join(", ");
            return Err(Error::Unsupported(format!(
                "{name} lacks {missing}: update its driver to one with Vulkan 1.3, or choose another with --device"
            )));
        }
        Ok(())
    }

    /// Switches to the first usable queue family that can present to `surface`.
    fn select_present_queue(&mut self, surface: &Surface) -> Result<()> {
        for &(family, timestamp_bits) in &self.usable_queue_families {
            if self.supports_extension(khr::swapchain::NAME)
                && surface.query_config(self.raw, family, UVec2::ONE, true)?.is_some()
            {
                (self.queue_family, self.timestamp_bits) = (family, timestamp_bits);
                return Ok(());
            }
        }
        Err(self.make_present_unsupported_error())
    }

    fn enumerate_adapters(instance: &Instance) -> Result<Vec<Self>> {
        // SAFETY: a query on a live instance.
        let handles = unsafe { instance.raw.enumerate_physical_devices() }.map_err(|_| make_no_driver_error())?;
        let mut adapters =
            handles.into_iter().map(|raw| Self::query_adapter(&instance.raw, raw)).collect::<Result<Vec<_>>>()?;
        let get_rank =
            |info: &DeviceInfo| DEVICE_TYPES.iter().position(|kind| kind.1 == info.kind).unwrap_or(DEVICE_TYPES.len());
        adapters.sort_by_key(|adapter| (!adapter.info.missing.is_empty(), get_rank(&adapter.info)));
        if adapters.is_empty() { Err(make_no_driver_error()) } else { Ok(adapters) }
    }

    fn query_adapter(instance: &ash::Instance, raw: vk::PhysicalDevice) -> Result<Self> {
        let mut features = Features::default();
        let mut chain = features.build_chain();
        // SAFETY: queries on a handle that this instance enumerated.
        let (properties, families, extensions) = unsafe {
            instance.get_physical_device_features2(raw, &mut chain);
            let families = instance.get_physical_device_queue_family_properties(raw);
            (
                instance.get_physical_device_properties(raw),
                families,
                instance.enumerate_device_extension_properties(raw)?,
            )
        };
        features.core = chain.features;

        let limits = properties.limits;
        let sample_counts = limits.framebuffer_color_sample_counts
            & limits.framebuffer_depth_sample_counts
            & limits.sampled_image_color_sample_counts
            & limits.sampled_image_depth_sample_counts;
        let info = DeviceInfo {
            name: properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned(),
            kind: DEVICE_TYPES.iter().find(|kind| kind.0 == properties.device_type).map_or("other", |kind| kind.1),
            msaa: [1, 2, 4, 8].into_iter().filter(|count| sample_counts.as_raw() & count != 0).collect(),
            missing: features
                .list_required_features()
                .into_iter()
                .filter(|(_, is_supported)| **is_supported == vk::FALSE)
                .map(|(name, _)| name)
                .collect(),
        };
        let usable_queue_families: Vec<_> = (0..)
            .zip(families)
            .filter(|(_, family)| family.queue_flags.contains(vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE))
            .map(|(index, family)| (index, family.timestamp_valid_bits))
            .filter(|&(_, timestamp_bits)| timestamp_bits > 0)
            .collect();
        let (queue_family, timestamp_bits) = usable_queue_families.first().copied().unwrap_or_default();
        let mut adapter = Self { raw, info, limits, queue_family, timestamp_bits, usable_queue_families, extensions };
        if !adapter.supports_extension(khr::push_descriptor::NAME) {
            adapter.info.missing.push("VK_KHR_push_descriptor");
        }
        if adapter.supports_extension(khr::portability_subset::NAME) {
            let mut subset = vk::PhysicalDevicePortabilitySubsetFeaturesKHR::default();
            let mut chain = vk::PhysicalDeviceFeatures2::default().push_next(&mut subset);
            // SAFETY: the device has the extension that this structure belongs to.
            unsafe { instance.get_physical_device_features2(raw, &mut chain) };
            adapter
                .info
                .missing
                .extend((subset.mutable_comparison_samplers == vk::FALSE).then_some("mutableComparisonSamplers"));
        }
        for (format, required_features, name) in REQUIRED_FORMAT_FEATURES {
            let mut format_support = vk::FormatProperties2::default();
            // SAFETY: a query on a handle that this instance enumerated.
            unsafe { instance.get_physical_device_format_properties2(raw, format, &mut format_support) };
            adapter.info.missing.extend(
                (!format_support.format_properties.optimal_tiling_features.contains(required_features)).then_some(name),
            );
        }
        if limits.max_per_stage_descriptor_storage_buffers < 8 {
            adapter.info.missing.push("8 storage buffers in a shader");
        }
        if timestamp_bits == 0 {
            adapter.info.missing.push("a graphics queue with timestamps");
        }
        Ok(adapter)
    }

    pub fn make_present_unsupported_error(&self) -> Error {
        Error::Unsupported(format!("{} cannot present to this window: choose another with --device", self.info.name))
    }

    pub fn supports_extension(&self, name: &CStr) -> bool {
        self.extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
    }
}
