//! Python's values as the arguments of a guest's function, and as bytes of its memory.

use pyo3::buffer::{ElementType, PyBuffer, PyUntypedBuffer};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyMemoryView, PyString, PyTuple};
use tickrv_sim::call::{Argument, Scalar};

use crate::error;

/// A call's arguments, with the buffers that they were copied from.
pub struct Arguments {
    pub values: Vec<Argument>,
    buffers: Vec<(usize, PyBuffer<u8>)>,
}

impl Arguments {
    pub fn new(given: &Bound<'_, PyTuple>) -> PyResult<Self> {
        let mut arguments = Self { values: Vec::new(), buffers: Vec::new() };
        for object in given {
            let value = arguments.convert(&object)?;
            arguments.values.push(value);
        }
        Ok(arguments)
    }

    fn convert(&mut self, object: &Bound<'_, PyAny>) -> PyResult<Argument> {
        let number = self.values.len() + 1;
        if object.is_none() {
            return Ok(Argument::Integer(0));
        } else if let Ok(text) = object.cast::<PyString>() {
            return Ok(Argument::Buffer { bytes: [text.to_cow()?.as_bytes(), &[0]].concat(), element: None });
        }
        // NumPy's scalars are buffers too, with no dimension.
        let Some(view) = PyMemoryView::from(object).ok().filter(has_dimensions) else {
            let value = object.extract().map(Argument::Integer).or_else(|_| object.extract().map(Argument::Float));
            return value
                .map_err(|_| PyTypeError::new_err(format!("argument {number} is no number, buffer, string or None")));
        };
        let typed = PyUntypedBuffer::get(&view)?;
        let element = element(&typed)?;
        if typed.len_bytes() == 0 {
            return Ok(Argument::Buffer { bytes: Vec::new(), element });
        } else if !typed.is_c_contiguous() {
            return Err(error(format!("argument {number} is not contiguous in C's order")));
        }
        let buffer = PyBuffer::<u8>::get(&view.call_method1(intern!(object.py(), "cast"), ("B",))?)?;
        let span = |buffer: &PyBuffer<u8>| buffer.buf_ptr().addr()..buffer.buf_ptr().addr() + buffer.len_bytes();
        let own = span(&buffer);
        match self.buffers.iter().find(|(_, other)| span(other).start < own.end && own.start < span(other).end) {
            Some((index, other)) if span(other) == own && other.readonly() == buffer.readonly() => {
                Ok(Argument::Alias(*index))
            }
            Some((_, other)) if other.readonly() && buffer.readonly() => {
                Ok(Argument::Buffer { bytes: buffer.to_vec(object.py())?, element })
            }
            Some((index, _)) => {
                Err(error(format!("arguments {} and {number} overlap, and are not the same", index + 1)))
            }
            None => {
                let bytes = buffer.to_vec(object.py())?;
                self.buffers.push((number - 1, buffer));
                Ok(Argument::Buffer { bytes, element })
            }
        }
    }

    /// Gives the buffers that can be written what the guest has left in them.
    pub fn copy_back(&self, py: Python<'_>) -> PyResult<()> {
        self.buffers.iter().try_for_each(|(index, buffer)| match &self.values[*index] {
            Argument::Buffer { bytes, .. } if !buffer.readonly() => buffer.copy_from_slice(py, bytes),
            _ => Ok(()),
        })
    }
}

fn has_dimensions(view: &Bound<'_, PyMemoryView>) -> bool {
    view.getattr(intern!(view.py(), "ndim")).and_then(|count| count.is_truthy()).unwrap_or(false)
}

fn element(buffer: &PyUntypedBuffer) -> PyResult<Option<Scalar>> {
    let (format, bytes) = (buffer.format(), buffer.item_size() as u8);
    if matches!(format.to_bytes(), [b'>' | b'!', ..] | b"O") {
        return Err(error(format!("the guest cannot use an array of the format {format:?}")));
    }
    Ok(match ElementType::from_format(format) {
        ElementType::SignedInteger { .. } => Some(Scalar::Signed(bytes)),
        ElementType::UnsignedInteger { .. } => Some(Scalar::Unsigned(bytes)),
        ElementType::Float { .. } => Some(Scalar::Float(bytes)),
        _ => None,
    })
}

/// The contents of any buffer, in C's order.
pub fn bytes_of<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
    Ok(PyMemoryView::from(object)?.call_method0(intern!(object.py(), "tobytes"))?.cast_into()?)
}
