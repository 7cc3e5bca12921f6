//! The Vulkan instance and the validation layer's debug messenger.

use std::ffi::{CStr, c_void};
use std::sync::{Arc, Mutex};
use std::{env, mem, thread};

use ash::{ext, khr, vk};
use raw_window_handle::RawDisplayHandle;

use super::device::DeviceOptions;
use super::loader::{get_renderdoc_hint, get_validation_layer_hint, load_entry, make_no_driver_error};
use crate::error::{Error, Result};

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

type Messages = Mutex<Vec<String>>;

pub struct Instance {
    pub entry: ash::Entry,
    pub raw: ash::Instance,
    pub has_debug_utils: bool,
    messenger: Option<vk::DebugUtilsMessengerEXT>,
    messages: Arc<Messages>,
}

impl Instance {
    pub fn new(options: &DeviceOptions, display: Option<RawDisplayHandle>) -> Result<Self> {
        let validate = options.validate;
        let entry = load_entry()?;
        // SAFETY: queries with no preconditions.
        let (available_extensions, available_layers) = unsafe {
            (entry.enumerate_instance_extension_properties(None)?, entry.enumerate_instance_layer_properties()?)
        };
        let mut layers = Vec::new();
        let requested_layers = [
            options.renderdoc.then_some((c"VK_LAYER_RENDERDOC_Capture", get_renderdoc_hint(env::consts::OS))),
            validate.then_some((VALIDATION_LAYER, get_validation_layer_hint(env::consts::OS))),
        ];
        for (name, hint) in requested_layers.into_iter().flatten() {
            if !available_layers.iter().any(|layer| layer.layer_name_as_c_str() == Ok(name)) {
                return Err(Error::Unsupported(format!("the layer {name:?} is not installed ({hint})")));
            }
            layers.push(name.as_ptr());
        }
        let supports_extension =
            |name: &CStr| available_extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name));

        let mut extensions = display.map_or(Ok(&[][..]), ash_window::enumerate_required_extensions)?.to_vec();
        for &name in &extensions {
            // SAFETY: `ash_window` returns pointers to static C strings.
            let name = unsafe { CStr::from_ptr(name) };
            // With no driver at all, the loader does not offer VK_KHR_surface either.
            if !supports_extension(name) && supports_extension(khr::surface::NAME) {
                return Err(Error::Unsupported(format!(
                    "no Vulkan driver supports this window system ({name:?} is missing): use another driver or, \
                     on Wayland, unset WAYLAND_DISPLAY to use X11"
                )));
            }
        }
        let mut flags = vk::InstanceCreateFlags::empty();
        // The loader hides MoltenVK otherwise. RenderDoc 1.24 refuses the extension, and does not run on macOS.
        if supports_extension(khr::portability_enumeration::NAME) && !options.renderdoc {
            extensions.push(khr::portability_enumeration::NAME.as_ptr());
            flags |= vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR;
        }
        let has_debug_utils = validate || supports_extension(ext::debug_utils::NAME);
        extensions.extend(has_debug_utils.then_some(ext::debug_utils::NAME.as_ptr()));
        extensions.extend(validate.then_some(ext::validation_features::NAME.as_ptr()));

        let application = vk::ApplicationInfo::default().engine_name(c"cuesta").api_version(vk::API_VERSION_1_3);
        let mut validation_features = vk::ValidationFeaturesEXT::default()
            .enabled_validation_features(&[vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION]);
        let mut info = vk::InstanceCreateInfo::default()
            .flags(flags)
            .application_info(&application)
            .enabled_layer_names(&layers)
            .enabled_extension_names(&extensions);
        if validate {
            info = info.push_next(&mut validation_features);
        }
        // SAFETY: every pointer in `info` is to a local or a constant.
        let raw = unsafe { entry.create_instance(&info, None) }.map_err(|result| match result {
            vk::Result::ERROR_INCOMPATIBLE_DRIVER | vk::Result::ERROR_EXTENSION_NOT_PRESENT => make_no_driver_error(),
            other => other.into(),
        })?;

        let mut instance = Self { entry, raw, has_debug_utils, messenger: None, messages: Arc::default() };
        if validate {
            use vk::{DebugUtilsMessageSeverityFlagsEXT as Severity, DebugUtilsMessageTypeFlagsEXT as Kind};
            let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
                .message_severity(Severity::WARNING | Severity::ERROR)
                .message_type(Kind::VALIDATION | Kind::PERFORMANCE)
                .pfn_user_callback(Some(store_validation_message))
                .user_data(Arc::as_ptr(&instance.messages).cast_mut().cast());
            // SAFETY: `messages` outlives the messenger, which `drop` destroys first.
            instance.messenger =
                Some(unsafe { instance.load_debug_utils().create_debug_utils_messenger(&info, None) }?);
        }
        Ok(instance)
    }

    fn load_debug_utils(&self) -> ext::debug_utils::Instance {
        ext::debug_utils::Instance::new(&self.entry, &self.raw)
    }

    /// Returns `Error::Validation` with the first three messages logged since the previous call.
    pub fn check_validation(&self) -> Result<()> {
        let messages = mem::take(&mut *self.messages.lock().unwrap());
        if messages.is_empty() { Ok(()) } else { Err(Error::Validation(messages[..messages.len().min(3)].join("\n"))) }
    }
}

unsafe extern "system" fn store_validation_message(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT,
    messages: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid data, and `messages` is the pointer that `Instance::new` registered.
    let (parts, messages) =
        unsafe { ([(*data).message_id_name_as_c_str(), (*data).message_as_c_str()], &*messages.cast::<Messages>()) };
    messages.lock().unwrap().push(parts.map(|part| part.unwrap_or_default().to_string_lossy()).join(": "));
    vk::FALSE
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: the device and the surface, the only other children, hold this instance alive.
        unsafe {
            if let Some(messenger) = self.messenger {
                self.load_debug_utils().destroy_debug_utils_messenger(messenger, None);
            }
            self.raw.destroy_instance(None);
        }
        // Leaks are reported during device destruction, when no caller can receive an error.
        if let (Err(error), false) = (self.check_validation(), thread::panicking()) {
            panic!("{error}");
        }
    }
}
