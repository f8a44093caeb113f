//! Reads a Parquet file one row group at a time. polars' own reader holds or maps the whole file.

use std::fs::File;
use std::io::{Cursor, Read, Seek, SeekFrom};

use polars::prelude::*;
use polars_parquet::read::{
    BasicDecompressor, PageReader, RowGroupMetadata, column_iter_to_arrays, infer_schema,
    read_metadata,
};

pub fn read(mut file: File) -> PolarsResult<impl Iterator<Item = PolarsResult<DataFrame>>> {
    let metadata = read_metadata(&mut file)?;
    let schema = infer_schema(&metadata)?;
    Ok(metadata.row_groups.into_iter().map(move |group| {
        let columns = schema.iter_values().map(|field| read_column(&mut file, &group, field));
        DataFrame::new(group.num_rows(), columns.collect::<PolarsResult<_>>()?)
    }))
}

fn read_column(
    file: &mut File,
    group: &RowGroupMetadata,
    field: &ArrowField,
) -> PolarsResult<Column> {
    let (mut pages, mut types) = (Vec::new(), Vec::new());
    for chunk in group.columns_under_root_iter(&field.name).into_iter().flatten() {
        let (range, mut bytes) = (chunk.byte_range(), Vec::new());
        file.seek(SeekFrom::Start(range.start))?;
        file.take(range.end - range.start).read_to_end(&mut bytes)?;
        let reader = PageReader::new(Cursor::new(bytes.into()), chunk, Vec::new(), usize::MAX);
        pages.push(BasicDecompressor::new(reader, Vec::new()));
        types.push(&chunk.descriptor().descriptor.primitive_type);
    }
    let (arrays, _) = column_iter_to_arrays(pages, types, field.clone(), None)?;
    Ok(Series::try_from((field, arrays))?.into_column())
}
