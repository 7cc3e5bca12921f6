//! A thin, terrain-independent layer over Vulkan. It holds all of the crate's `unsafe`.
//!
//! There is one queue, one timeline semaphore and one open recording. A resource may be dropped at any time: it is
//! destroyed once the timeline passes the open recording. The handles made from it ([`Slice`], [`Sampled`],
//! [`Storage`], [`image::Attachment`]) are therefore good until that recording is submitted, and for as long as it
//! lives.

#![allow(unsafe_code)]

mod adapter;
mod barrier;
mod buffer;
mod commands;
mod device;
mod image;
mod instance;
mod loader;
mod pipeline;
mod pipeline_cache;
mod pipeline_store;
mod presenter;
mod program_objects;
mod render;
mod surface;
mod swapchain;
mod timing;
mod transfer;

pub use adapter::{DeviceInfo, devices};
pub use ash::vk::Format;
pub use barrier::AccessState;
pub use buffer::{Buffer, Slice};
pub use commands::Commands;
pub use device::{Device, DeviceOptions};
pub use image::{Image, ImageDesc, Sampled, Sampler, Storage};
pub use pipeline::{Blend, Cull, Depth, DrawState, Program, ProgramBindings, ProgramDesc, TargetFormat};
pub use presenter::Presenter;
pub use render::{LoadOp, Pass, RenderTarget};
pub use surface::Window;
pub use timing::Timings;
pub use transfer::{Readback, Region};

use ash::vk;
use gpu_allocator::AllocationError;

use crate::error::Error;

impl From<vk::Result> for Error {
    fn from(result: vk::Result) -> Self {
        match result {
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY | vk::Result::ERROR_OUT_OF_HOST_MEMORY => Self::OutOfMemory,
            vk::Result::ERROR_DEVICE_LOST => Self::DeviceLost,
            other => Self::Driver(format!("{other:?}")),
        }
    }
}

impl From<AllocationError> for Error {
    fn from(error: AllocationError) -> Self {
        match error {
            AllocationError::OutOfMemory | AllocationError::FailedToMap(_) => Self::OutOfMemory,
            other => Self::Driver(other.to_string()),
        }
    }
}
