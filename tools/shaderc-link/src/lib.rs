//! Has no code: depending on it adds the linker arguments that its build script prints.
