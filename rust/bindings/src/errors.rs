//! The exceptions of `cptm_rs.errors`.

pyo3::import_exception!(cptm_rs.errors, InputError);
pyo3::import_exception!(cptm_rs.errors, SettingError);
pyo3::import_exception!(cptm_rs.errors, FileFormatError);
