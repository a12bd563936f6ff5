//! What a document has for one field, or why it cannot be indexed.

use half::bf16;

use super::parse_point;
use super::vectors::to_half;
use crate::commands::geo::Point;
use crate::modules::json::{Json, Match};
use crate::modules::search::arguments::error;
use crate::modules::search::pipeline::Value;
use crate::modules::search::schema::{Element, Field, FieldKind, VectorField};
use crate::modules::search::source::{JsonForm, Source, json_value};
use crate::modules::search::text::fold_case;
use crate::protocol::{Bytes, Error, Result, number, text, until_zero};

pub enum Contents {
    /// Of a TEXT, TAG or GEOSHAPE field, or none for JSON's null.
    Words(Vec<Bytes>),
    Numbers(Vec<f64>),
    Points(Vec<Point>),
    Vectors(Vec<Bytes>),
}

/// Redis refuses some vectors without saying why.
const NO_REASON: Error = Error::fixed("Success (not an error)");

impl Contents {
    pub fn of(field: &Field, source: Source) -> Result<Option<Contents>> {
        match source {
            Source::Hash(hash) => hash.get(field.path.text()).map(|value| of_hash(field, value)).transpose(),
            Source::Json(root) => match &field.path.select(root)[..] {
                [] => Ok(None),
                [only] => of_json(field, only).map(Some),
                several => of_several(field, several).map(Some),
            },
        }
    }

    pub fn words(&self) -> &[Bytes] {
        match self {
            Contents::Words(words) => words,
            _ => &[],
        }
    }

    pub fn sortable(&self, field: &Field, source: Source) -> Option<Value> {
        if let Source::Json(root) = source {
            let matches = field.path.select(root);
            if matches.len() > 1 || matches!(matches.first().map(|found| &**found), Some(Json::Array(_))) {
                return json_value(&matches, JsonForm::All);
            }
        }
        match self {
            Contents::Words(_) if matches!(field.kind, FieldKind::Shape { .. }) => None,
            Contents::Words(words) => words.first().map(|word| until_zero(word)).map(|word| {
                Value::Text(if field.unnormalised { word.into() } else { fold_case(word).into() })
            }),
            Contents::Numbers(numbers) => numbers.first().copied().map(Value::Number),
            Contents::Points(_) => source.value(&field.path, JsonForm::First),
            Contents::Vectors(_) => None,
        }
    }
}

fn of_hash(field: &Field, value: Bytes) -> Result<Contents> {
    match &field.kind {
        FieldKind::Numeric => number::parse_double(&value)
            .map(|number| Contents::Numbers(vec![number]))
            .ok_or_else(|| error!("SEARCH_NUMERIC_VALUE_INVALID Invalid numeric value: '{}'", text(&value))),
        FieldKind::Vector(options) if value.len() != options.size() => Err(error!(
            "SEARCH_VECTOR_BLOB_SIZE_MISMATCH Could not add vector with blob size {} (expected size {})",
            value.len(),
            options.size()
        )),
        FieldKind::Vector(_) => Ok(Contents::Vectors(vec![value])),
        _ => of_words(field, vec![value]),
    }
}

fn of_words(field: &Field, words: Vec<Bytes>) -> Result<Contents> {
    let point = |word: &Bytes| match parse_point(word)? {
        point if point.is_valid() => Ok(point),
        Point { longitude, latitude } => Err(error!(
            "SEARCH_GEO_COORDINATES_INVALID Invalid geo coordinates: {longitude:.6}, {latitude:.6}"
        )),
    };
    match field.kind {
        FieldKind::Geo => words.iter().map(point).collect::<Result<_>>().map(Contents::Points),
        _ => Ok(Contents::Words(words)),
    }
}

fn of_json(field: &Field, json: &Json) -> Result<Contents> {
    let complaint = match (json, &field.kind) {
        (Json::Null, _) => return Ok(Contents::Words(Vec::new())),
        (Json::Bool(truth), FieldKind::Tag { .. }) => return of_words(field, vec![truth.to_string().into()]),
        (Json::Bool(_), _) => "Boolean type can be represent only TAG field",
        (Json::String(_), FieldKind::Numeric | FieldKind::Vector(_)) => {
            "String type can represent only TEXT, TAG, GEO or GEOMETRY field"
        }
        (Json::String(word), _) => return of_words(field, vec![Bytes::from(&**word)]),
        (Json::Object(_), _) => "Object type can represent only GEOMETRY fields",
        (Json::Array(_), FieldKind::Shape { .. }) => "Array type cannot represent GEOMETRY field",
        (Json::Array(array), FieldKind::Vector(options)) => {
            return match array.iter().next().as_deref() {
                None => Err(error!("SEARCH_VALUE_BAD Empty array for vector field on JSON document")),
                Some(Json::Array(_)) if field.path.can_match_several() => {
                    of_several(field, &Vec::from_iter(array.iter()))
                }
                Some(first) if first.as_f64().is_none() => Err(NO_REASON),
                Some(_) if array.len() != options.dimensions => Err(error!(
                    "SEARCH_VECTOR_LEN_BAD Invalid vector length. Expected {}, got {}",
                    options.dimensions,
                    array.len()
                )),
                Some(_) => Ok(Contents::Vectors(vec![vector(options, json)?])),
            };
        }
        (Json::Array(array), _) => return of_several(field, &Vec::from_iter(array.iter())),
        (_, FieldKind::Numeric) => return Ok(Contents::Numbers(Vec::from_iter(json.as_f64()))),
        _ => "Numeric type can represent only NUMERIC field",
    };
    Err(error!("SEARCH_JSON_TYPE_INVALID Invalid JSON type: {complaint}"))
}

fn of_several(field: &Field, values: &[Match]) -> Result<Contents> {
    let values = values.iter().map(|value| &**value).filter(|value| !matches!(value, Json::Null));
    match &field.kind {
        FieldKind::Numeric => values
            .map(Json::as_f64)
            .collect::<Option<_>>()
            .map(Contents::Numbers)
            .ok_or_else(|| error!("SEARCH_VALUE_BAD NUMERIC fields can only contain numeric or nulls")),
        FieldKind::Vector(options) => {
            values.map(|value| vector(options, value)).collect::<Result<_>>().map(Contents::Vectors)
        }
        FieldKind::Shape { .. } => Err(error!("SEARCH_GENERIC Unsupported field type")),
        _ => {
            let word = |value: &Json| match value {
                Json::String(word) => Ok(Bytes::from(&**word)),
                _ => Err(error!("SEARCH_VALUE_BAD TEXT/TAG fields can only contain strings or nulls")),
            };
            of_words(field, values.map(word).collect::<Result<_>>()?)
        }
    }
}

/// An array of numbers as the bytes that a hash would hold.
fn vector(options: &VectorField, json: &Json) -> Result<Bytes> {
    let Json::Array(array) = json else { return Err(NO_REASON) };
    if array.len() != options.dimensions {
        return Err(NO_REASON);
    }
    let mut bytes = Vec::with_capacity(options.size());
    for (place, element) in array.iter().enumerate() {
        match (options.element, &*element, element.as_f64()) {
            (Element::Int8 | Element::UInt8, Json::Int(number), _) => bytes.push(*number as u8),
            (Element::Float64, _, Some(number)) => bytes.extend(number.to_le_bytes()),
            (Element::Float32, _, Some(number)) => bytes.extend((number as f32).to_le_bytes()),
            (Element::Float16, _, Some(number)) => bytes.extend(to_half(number as f32).to_le_bytes()),
            (Element::BFloat16, _, Some(number)) => bytes.extend(bf16::from_f32(number as f32).to_le_bytes()),
            _ => return Err(error!("SEARCH_GENERIC Invalid vector element at index {place}")),
        }
    }
    Ok(bytes.into())
}
