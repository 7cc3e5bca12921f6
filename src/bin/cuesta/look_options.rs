//! Options for the atmosphere and post-processing.

use cuesta::{Environment, Error, Post, Result, Scene, ToneMapper};

use crate::draw_options::make_range_parser;
use crate::read_options::make_choice_parser;

const TONE_MAPPERS: &[(&str, ToneMapper)] =
    &[("agx", ToneMapper::Agx), ("pbr-neutral", ToneMapper::PbrNeutral), ("linear", ToneMapper::Linear)];

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Look")]
pub struct LookArgs {
    /// Dust in the air: 1 is a clear day, 5 a hazy one [default: 1]
    #[arg(long, value_name = "F", value_parser = make_range_parser(0.0, 50.0), allow_hyphen_values = true)]
    haze: Option<f64>,
    /// How much of the sky thin, high cloud covers, from 0 to 1
    #[arg(long, value_name = "F", value_parser = make_range_parser(0.0, 1.0), allow_hyphen_values = true)]
    clouds: Option<f64>,
    /// Start from no post-processing at all, as the exhibit does
    #[arg(long)]
    no_post: bool,
    /// Brighter or darker than the automatic exposure
    #[arg(long, value_name = "STOPS", value_parser = make_range_parser(-20.0, 20.0), allow_hyphen_values = true)]
    exposure: Option<f64>,
    /// Let --exposure alone set the exposure
    #[arg(long)]
    no_auto_exposure: bool,
    /// How light is fitted to the display [default: agx]
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = make_choice_parser(TONE_MAPPERS))]
    tone_mapper: Option<ToneMapper>,
    /// The share of light that the lens spreads; 0 is none
    #[arg(long, value_name = "F", value_parser = make_range_parser(0.0, 1.0), allow_hyphen_values = true)]
    bloom: Option<f64>,
    /// The light that is to look white; higher is warmer, and 6500 changes nothing
    #[arg(long, value_name = "KELVINS", value_parser = make_range_parser(2000.0, 15000.0), allow_hyphen_values = true)]
    white_balance: Option<f64>,
    /// 1 changes nothing
    #[arg(long, value_name = "F", value_parser = make_range_parser(0.25, 4.0), allow_hyphen_values = true)]
    contrast: Option<f64>,
    /// Lift the darkest tones; 0 changes nothing
    #[arg(long, value_name = "STOPS", value_parser = make_range_parser(0.0, 4.0), allow_hyphen_values = true)]
    shadows: Option<f64>,
    /// 0 is grey, and 1 changes nothing
    #[arg(long, value_name = "F", value_parser = make_range_parser(0.0, 4.0), allow_hyphen_values = true)]
    saturation: Option<f64>,
    /// How much to sharpen after TAA; 0 is not at all
    #[arg(long, value_name = "F", value_parser = make_range_parser(0.0, 1.0), allow_hyphen_values = true)]
    sharpen: Option<f64>,
}

impl LookArgs {
    pub fn apply_to_scene(&self, scene: &mut Scene) -> Result<()> {
        let apply_option =
            |setting: &mut f32, option: Option<f64>| *setting = option.map_or(*setting, |value| value as f32);
        if let Environment::Sky(atmosphere) = &mut scene.environment {
            apply_option(&mut atmosphere.haze, self.haze);
            apply_option(&mut atmosphere.clouds, self.clouds);
        } else if self.haze.or(self.clouds).is_some() {
            return Err(Error::Invalid("--haze and --clouds are for scenes with a sky, and this one has none".into()));
        }
        let post = &mut scene.post;
        if self.no_post {
            *post = Post::OFF;
        }
        post.auto_exposure &= !self.no_auto_exposure;
        post.tone_mapper = self.tone_mapper.unwrap_or(post.tone_mapper);
        apply_option(&mut post.exposure, self.exposure);
        apply_option(&mut post.bloom, self.bloom);
        apply_option(&mut post.white_balance, self.white_balance);
        apply_option(&mut post.contrast, self.contrast);
        apply_option(&mut post.shadows, self.shadows);
        apply_option(&mut post.saturation, self.saturation);
        apply_option(&mut post.sharpen, self.sharpen);
        Ok(())
    }
}
