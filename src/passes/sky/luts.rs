//! Atmosphere LUTs (Hillaire 2020). Each is recomputed only when its inputs change.

use glam::{UVec2, UVec3, Vec3};

use crate::error::Result;
use crate::gpu::{AccessState, Buffer, Commands, Format, Image, ImageDesc, Sampler};
use crate::shaders::SkyLighting;
use crate::shaders::passes::sky::{
    aerial_perspective_lut, cirrus, inscattering, march, scattering, sky_irradiance, sky_view_lut, transmittance,
};

/// Mie density and ground albedo.
#[derive(Clone, Copy, PartialEq)]
pub struct Planet {
    pub haze: f32,
    pub ground_color: Vec3,
}

/// All inputs of the LUTs.
#[derive(Clone, Copy, PartialEq)]
pub struct LutInputs {
    pub planet: Planet,
    pub irradiance: sky_irradiance::Params,
    /// Kilometres.
    pub eye_altitude: f32,
}

pub struct AtmosphereLuts {
    /// Transmittance LUT, by zenith angle and altitude.
    pub transmittance: Image,
    /// Multiple-scattering LUT, by sun zenith angle and altitude.
    scattering: Image,
    /// Sky-view LUTs, by azimuth and zenith angle, at the terrain's altitude and at the camera's.
    pub ground_sky_view_lut: Image,
    pub camera_sky_view_lut: Image,
    /// Aerial-perspective LUT, by azimuth, zenith angle and distance.
    pub aerial_perspective_lut: Image,
    /// Tiling cloud texture, generated once.
    pub cirrus: Image,
    pub sky_lighting: Buffer<SkyLighting>,
    cached_inputs: Option<LutInputs>,
}

/// `width` and `height` must be multiples of the workgroup size: the shaders have no bounds check.
pub fn create_lut_desc(width: u32, height: u32) -> ImageDesc {
    ImageDesc::new(Format::R16G16B16A16_SFLOAT, UVec2::new(width, height)).with_storage_usage()
}

impl AtmosphereLuts {
    pub fn new(cmd: &mut Commands) -> Result<Self> {
        let cirrus = Image::new(&cmd.device, "cirrus", create_lut_desc(512, 512).with_mip_chain())?;
        cmd.compute_image("cirrus", &cirrus::Bindings { tile: cirrus.get_storage_level(0)? }, (), &cirrus)?;
        cmd.generate_mips(&cirrus, AccessState::COMPUTE_READ);
        let device = &cmd.device;
        Ok(Self {
            transmittance: Image::new(device, "transmittance LUT", create_lut_desc(128, 64))?,
            scattering: Image::new(device, "multiple scattering LUT", create_lut_desc(48, 16))?,
            ground_sky_view_lut: Image::new(device, "ground sky-view LUT", create_lut_desc(32, 32))?,
            camera_sky_view_lut: Image::new(device, "camera sky-view LUT", create_lut_desc(96, 96))?,
            aerial_perspective_lut: Image::new(
                device,
                "aerial perspective LUT",
                create_lut_desc(48, 32).with_depth(16),
            )?,
            cirrus,
            sky_lighting: Buffer::new(device, "sky lighting", 1)?,
            cached_inputs: None,
        })
    }

    /// Recomputes the LUTs whose inputs changed, and transitions them for compute shaders.
    pub fn update_luts(&mut self, cmd: &mut Commands, inputs: LutInputs) -> Result<()> {
        let previous = self.cached_inputs;
        if previous == Some(inputs) {
            return Ok(());
        }
        cmd.record_scope("sky", |cmd| {
            let previous_with_same_planet = previous.filter(|previous| previous.planet == inputs.planet);
            if previous_with_same_planet.is_none() {
                self.compute_medium_luts(cmd, inputs.planet)?;
            }
            if previous_with_same_planet.is_none_or(|previous| previous.irradiance != inputs.irradiance) {
                self.compute_sky_irradiance(cmd, &inputs)?;
            }
            self.compute_sky_view_lut(cmd, "eye dome", &self.camera_sky_view_lut, &inputs, inputs.eye_altitude)?;
            self.compute_aerial_perspective_lut(cmd, &inputs)
        })?;
        self.cached_inputs = Some(inputs);
        Ok(())
    }

    fn get_march_bindings(&self) -> march::Bindings {
        march::Bindings { transmittance: self.transmittance.as_sampled(Sampler::Linear) }
    }

    fn get_inscattering_bindings(&self) -> inscattering::Bindings {
        inscattering::Bindings { scattering: self.scattering.as_sampled(Sampler::Linear) }
    }

    fn compute_medium_luts(&self, cmd: &mut Commands, Planet { haze, ground_color }: Planet) -> Result<()> {
        let bindings = transmittance::Bindings { output_lut: self.transmittance.as_storage() };
        cmd.compute_image("transmittance", &bindings, transmittance::Params { haze }, &self.transmittance)?;
        let bindings =
            scattering::Bindings { output_lut: self.scattering.as_storage(), march: self.get_march_bindings() };
        cmd.compute_image("scattering", &bindings, scattering::Params { ground_color, haze }, &self.scattering)
    }

    fn compute_sky_view_lut(
        &self,
        cmd: &mut Commands,
        name: &str,
        image: &Image,
        inputs: &LutInputs,
        altitude: f32,
    ) -> Result<()> {
        let sky_irradiance::Params { sun_color, to_sun, .. } = inputs.irradiance;
        let bindings = sky_view_lut::Bindings {
            output_lut: image.as_storage(),
            march: self.get_march_bindings(),
            inscattering: self.get_inscattering_bindings(),
        };
        let params = sky_view_lut::Params { sun_color, sun_cos_zenith: to_sun.y, altitude, haze: inputs.planet.haze };
        cmd.compute_image(name, &bindings, params, image)
    }

    fn compute_aerial_perspective_lut(&self, cmd: &mut Commands, inputs: &LutInputs) -> Result<()> {
        let LutInputs { planet, irradiance: sky_irradiance::Params { sun_color, to_sun, .. }, eye_altitude: altitude } =
            *inputs;
        let bindings = aerial_perspective_lut::Bindings {
            output_lut: self.aerial_perspective_lut.as_storage(),
            march: self.get_march_bindings(),
            inscattering: self.get_inscattering_bindings(),
        };
        let params =
            aerial_perspective_lut::Params { sun_color, sun_cos_zenith: to_sun.y, altitude, haze: planet.haze };
        cmd.compute_image("haze", &bindings, params, &self.aerial_perspective_lut)
    }

    fn compute_sky_irradiance(&self, cmd: &mut Commands, inputs: &LutInputs) -> Result<()> {
        self.compute_sky_view_lut(
            cmd,
            "ground dome",
            &self.ground_sky_view_lut,
            inputs,
            inputs.irradiance.altitudes.y,
        )?;
        let bindings = sky_irradiance::Bindings {
            transmittance: self.transmittance.as_sampled(Sampler::Linear),
            sky_view_lut: self.ground_sky_view_lut.as_sampled(Sampler::Linear),
            sky_lighting: self.sky_lighting.as_slice(),
        };
        let shader_read = AccessState::FRAGMENT_READ | AccessState::COMPUTE_READ;
        // The previous frame may still be reading `sky_lighting`.
        cmd.record_barrier(shader_read | AccessState::COMPUTE_WRITE, AccessState::COMPUTE_WRITE);
        cmd.dispatch("daylight", &bindings, inputs.irradiance, UVec3::ONE)?;
        cmd.record_barrier(AccessState::COMPUTE_WRITE, shader_read);
        Ok(())
    }
}
